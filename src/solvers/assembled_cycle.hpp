#pragma once

#include <span>
#include <vector>

#include "solvers/algebraic_levels.hpp"
#include "solvers/multigrid.hpp"

// The lower part of a V-cycle, whose levels are sparse matrices. Its functions are collective.
namespace infem {

/// A level of at most this many unknowns is inverted.
constexpr std::int64_t dense_size = 130;

struct AssembledLevel {
  HostMatrix matrix;
  std::shared_ptr<const Layout> layout;
  bool upwinds = false;
  Chebyshev::Options smoothing = {2, 5};
  std::vector<std::uint8_t> fixed{};  ///< of the owned entries; may be empty
};

/// Of a square matrix, without ghosts.
std::shared_ptr<const Layout> layout_of_rows(const HostMatrix& matrix, const std::shared_ptr<Device>& device);

Chebyshev make_smoother(AssembledLevel level);

/// The smoother of an upwinded matrix.
Chebyshev upwind_smoother(const HostMatrix& matrix, const std::shared_ptr<const Layout>& layout, Precision precision,
                          const std::vector<std::uint8_t>& fixed);

/// Appends `top` and the levels `below` it to `levels`, and returns the solve below the last of those. From the first
/// small level on, that solve is a cycle of its own, which every rank holds whole. Consumes `below`.
Multigrid::Bottom add_assembled_levels(AssembledLevel top, std::span<AlgebraicLevel> below,
                                       std::vector<Multigrid::Level>& levels);

/// Likewise where the top is the last of `levels` already.
Multigrid::Bottom add_levels_below(std::span<AlgebraicLevel> below, bool upwinds,
                                   std::vector<Multigrid::Level>& levels);

}  // namespace infem
