#pragma once

#include <span>
#include <vector>

#include "device/vector.hpp"

namespace infem {

/// x -= sum of (duals[i] . x) basis[i] for each x, where duals[i] . basis[j] is the identity. Returns those products as
/// [i][x]. Collective.
inline std::vector<double> remove_components(std::span<Vector> xs, std::span<const Vector> basis,
                                             std::span<const Vector> duals) {
  std::vector<double> components = inner_products(duals, xs);
  std::vector<double> weights = components;
  for (double& weight : weights) weight = -weight;
  add_combinations(xs, basis, weights);
  return components;
}

}  // namespace infem
