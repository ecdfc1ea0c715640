#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "solvers/factors/front_tree.hpp"

namespace infem {

/// The unknowns in an order of approximate minimum degree.
std::vector<std::int32_t> minimum_degree_sequence(const Sparsity& sparsity);

/// The place of each unknown in `sequence`.
std::vector<std::int32_t> places_in(std::span<const std::int32_t> sequence);

/// Likewise for a scaled saddle point, except that an unknown with next to nothing on the diagonal waits until a
/// neighbour of its own has been eliminated and has given it a pivot.
std::vector<std::int32_t> places_with_pivots(std::span<const std::int32_t> sequence, const Sparsity& sparsity,
                                             std::span<const double> values);

}  // namespace infem
