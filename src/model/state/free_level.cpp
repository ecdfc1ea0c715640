#include "model/state/free_level.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "mesh/entry_places.hpp"
#include "solvers/dense.hpp"

namespace infem {
namespace {

/// The product, divided by the diagonal so that it has the size of x.
Vector scaled_product(const StoredOperator& stored, const Vector& x) {
  Vector product = Vector::uninitialized(x.layout());
  stored.apply(x, product);
  Vector inverse_diagonal = stored.diagonal();
  x.device().invert_entries(inverse_diagonal.owned());
  product.multiply_entries(1, product, inverse_diagonal, 0);
  return product;
}

bool annuls(const StoredOperator& stored, const Vector& x) {
  return largest_magnitude(scaled_product(stored, x)) < 1e-13;
}

/// How far a motion is from a null vector: its values at the fixed entries, and the scaled product at the others.
Vector resistance(const StoredOperator& stored, const std::vector<double>& motion) {
  Vector all = Vector::from_host(stored.layout(), motion);
  Vector free = all;
  stored.pattern()->constraints()->set_zero(free);
  all.add(-1, free);
  all.add(1, scaled_product(stored, free));
  return all;
}

}  // namespace

std::vector<std::int32_t> level_numbers(const Space& space) {
  const std::vector<EntryPlace> places = space.mesh->body_count > 1 ? entry_places(space) : std::vector<EntryPlace>();
  std::vector<std::int32_t> levels(space.map->owned());
  for (std::int32_t dof = 0; dof < space.map->owned(); ++dof) {
    levels[dof] =
        (places.empty() ? 0 : space.mesh->bodies[places[dof].cell]) * space.components + space.component_of_owned(dof);
  }
  return levels;
}

bool has_free_level(const StoredOperator& jacobian) {
  const OperatorPattern& pattern = *jacobian.pattern();
  const Space& space = pattern.space()->space();
  const std::vector<std::int32_t> levels = level_numbers(space);
  std::vector<double> fixed(static_cast<std::size_t>(space.mesh->body_count) * space.components, 0.0);
  const std::vector<std::uint8_t>& is_fixed = pattern.constraints()->is_fixed();
  for (std::size_t dof = 0, owned = space.map->owned(); dof < owned; ++dof) {
    if (is_fixed[dof] != 0) ++fixed[levels[dof]];
  }
  space.mesh->communicator.sum_in_place(fixed);
  for (std::int32_t level = 0; std::cmp_less(level, fixed.size()); ++level) {
    if (fixed[level] > 0) continue;
    std::vector<double> ones(space.map->owned());
    for (std::size_t dof = 0; dof < ones.size(); ++dof) ones[dof] = levels[dof] == level ? 1 : 0;
    const Vector constant = Vector::from_host(jacobian.layout(), ones);
    if (annuls(jacobian, constant)) return true;
    if (!pattern.is_symmetric() && annuls(jacobian.with_pattern(pattern.transposed()), constant)) return true;
  }
  return false;
}

bool has_free_rotation(const StoredOperator& jacobian) {
  const Space& space = jacobian.pattern()->space()->space();
  const Mesh& mesh = *space.mesh;
  const int dimension = mesh.dimension;
  if (space.components != dimension) return false;
  const std::vector<std::int32_t> levels = level_numbers(space);
  const std::vector<Point> nodes = space.node_coordinates();
  double extent = 0;
  for (int axis = 0; axis < dimension; ++axis) extent = std::max(extent, mesh.upper[axis] - mesh.lower[axis]);

  for (std::int32_t body = 0; body < mesh.body_count; ++body) {
    std::vector<Vector> resistances;
    for (int i = 0; i < dimension; ++i) {
      for (int j = i; j < dimension; ++j) {  // a shift along i, or a turn from i to j
        std::vector<double> motion(space.map->owned(), 0.0);
        for (std::size_t dof = 0; dof < motion.size(); ++dof) {
          const auto offset = [&](int axis) { return (nodes[dof][axis] - mesh.lower[axis]) / extent; };
          if (levels[dof] == body * dimension + i) motion[dof] = i == j ? 1 : -offset(j);
          if (levels[dof] == body * dimension + j && i != j) motion[dof] = offset(i);
        }
        resistances.push_back(resistance(jacobian, motion));
      }
    }
    Vector least(jacobian.layout());
    add_combinations({&least, 1}, resistances,
                     lowest_eigenvector(inner_products(resistances, resistances), resistances.size()));
    // Map coordinates in the millions are rounded more coarsely than the mesh's own.
    const double rounding =
        std::max({extent, std::abs(mesh.lower[0]), std::abs(mesh.lower[1]), std::abs(mesh.lower[2])});
    if (largest_magnitude(least) < 1e-12 * rounding / extent) return true;
  }
  return false;
}

}  // namespace infem
