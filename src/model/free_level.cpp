#include "model/free_level.hpp"

#include <utility>

namespace infem {
namespace {

bool annuls(const StoredOperator& stored, const Vector& x) {
  Vector product = Vector::uninitialized(x.layout());
  stored.apply(x, product);
  Vector inverse_diagonal = stored.diagonal();
  x.device().invert_entries(inverse_diagonal.owned());
  product.multiply_entries(1, product, inverse_diagonal, 0);
  return largest_magnitude(product) < 1e-13;
}

/// For each stored entry, the number of its body times the components, plus its component.
std::vector<std::int32_t> level_numbers(const Space& space) {
  std::vector<std::int32_t> numbers(space.map->stored());
  for (std::int32_t cell = 0; cell < space.mesh->cell_count(); ++cell) {
    const auto dofs = space.cell_dofs[cell];
    const std::int32_t first = space.mesh->bodies.empty() ? 0 : space.mesh->bodies[cell] * space.components;
    for (std::size_t entry = 0; entry < dofs.size(); ++entry) {
      numbers[dofs[entry]] = first + static_cast<std::int32_t>(entry * space.components / dofs.size());
    }
  }
  return numbers;
}

}  // namespace

bool has_free_level(const StoredOperator& jacobian) {
  const OperatorPattern& pattern = *jacobian.pattern();
  const Space& space = pattern.space()->space();
  const std::vector<std::int32_t> levels = level_numbers(space);
  std::vector<double> fixed(static_cast<std::size_t>(space.mesh->body_count) * space.components, 0.0);
  for (std::size_t dof = 0; dof < levels.size(); ++dof) fixed[levels[dof]] += pattern.constraints()->is_fixed()[dof];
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

}  // namespace infem
