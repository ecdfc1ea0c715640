#pragma once

#include <string>
#include <vector>

#include "mesh/family.hpp"
#include "solvers/linear_solver.hpp"

// What can be said of a system's solver before any mesh is built.
namespace infem {

struct FieldCounts {
  Family family = Family::h1;
  int order = 1, components = 1;
  double unknowns = 0;       ///< on all ranks
  double cell_unknowns = 0;  ///< of one cell, with all components
  bool has_block = true;     ///< on the diagonal, which the pressure of Stokes flow has not
  bool has_facets = false;   ///< in that block
  double values = 0;         ///< of an H1 field: the coefficients that its matrix-free block stores for a cell
};

/// Without the multipliers of means.
struct SystemCounts {
  int dimension = 3;
  double cells = 0;  ///< on all ranks
  bool symmetric = true;
  std::vector<FieldCounts> fields;

  [[nodiscard]] double unknowns() const;
};

/// The most unknowns of a system that the direct solver takes.
double system_direct_limit(int dimension);
/// After how many iterations GMRES starts anew on a system of so many unknowns.
std::size_t system_restart(double unknowns);
/// Whether a system's plan starts with the direct solver.
bool starts_direct(const SolverPlan::Options& options, const SystemCounts& counts);
/// Whether its iterative solves run on the host whatever the device, as those with hypre's AMS and ADS do.
bool iterates_on_host(const SystemCounts& counts);

/// In bytes, summed over the ranks. Those of a direct solver are all on the first.
struct SystemSolverMemory {
  double each_operator = 0;  ///< on the device of the solves, for as long as a linearization lives
  double solving = 0;        ///< there too, once: the Krylov vectors, and the tables of coarser levels
  double passing = 0;        ///< on the host, while a solver is set up
};
SystemSolverMemory estimate_solver_memory(const SystemCounts& counts, bool direct);

}  // namespace infem
