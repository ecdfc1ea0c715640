#pragma once

#include <algorithm>
#include <functional>
#include <limits>

#include "base/communicator.hpp"
#include "base/stopwatch.hpp"
#include "device/placement.hpp"

// One job for two programs: -div(k grad u) = 1 in the unit cube with u = 0 at its bottom and top, and with
// k = exp(sin(3x) cos(2y) + z); order 2, and four Gauss points a direction. Meshes and spaces are made before the clock
// starts, on both sides.
namespace infem::benchmark {

constexpr int order = 2;
constexpr int quadrature_degree = 6;
constexpr double tolerance = 1e-12;

struct Timings {
  double apply_seconds = 0;  ///< of one product with the operator
  double solve_seconds = 0;  ///< from the coefficient to the solution, with all set-up
  double again_seconds = 0;  ///< of a further solve, with no set-up; infem only
  int iterations = 0;
  double energy = 0;  ///< the load times the solution, which shows that both solved the same problem
};

Timings time_infem(int cells, const Communicator& communicator, const Placement& placement);
Timings time_mfem(int cells, const Communicator& communicator);
// Markdown tables, for one rank on the CPU.
void print_roofline(int cells);
void print_blocks(int cells);
/// The time of one of so many solves of chains/checkerboard.toml, as JSON.
void print_mfem_checkerboard(int solves);
void print_direct(int cells);

/// The shortest time of the slowest rank.
inline double best_seconds(int repeats, const Communicator& communicator, const std::function<void()>& work) {
  double best = std::numeric_limits<double>::infinity();
  for (int i = 0; i < repeats; ++i) {
    communicator.barrier();
    const Stopwatch clock;
    work();
    best = std::min(best, communicator.max(clock.seconds()));
  }
  return best;
}

}  // namespace infem::benchmark
