#include "model/free_level.hpp"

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

}  // namespace

bool has_free_level(const StoredOperator& jacobian) {
  const OperatorPattern& pattern = *jacobian.pattern();
  const Space& space = pattern.space()->space();
  const FixedFaces& fixed = pattern.constraints()->faces();
  for (int component = 0; component < space.components; ++component) {
    if (space.mesh->communicator.any(!fixed.empty() && !fixed[component].empty())) continue;
    std::vector<double> ones(space.map->owned());
    for (std::int32_t dof = 0; dof < space.map->owned(); ++dof)
      ones[dof] = space.component_of_owned(dof) == component ? 1 : 0;
    const Vector constant = Vector::from_host(jacobian.layout(), ones);
    if (annuls(jacobian, constant)) return true;
    if (!pattern.is_symmetric() && annuls(jacobian.with_pattern(pattern.transposed()), constant)) return true;
  }
  return false;
}

}  // namespace infem
