#include "model/given/field_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/errors.hpp"

namespace infem {

void require_components(const FieldValue& value, std::size_t components) {
  if (value.components.size() == components) return;
  throw InputError(fmt::format("{}: the value has {} components, and the field {}", value.origin,
                               value.components.size(), components));
}

std::vector<double> nodal_values(const ModelMesh& mesh, const Space& space, const FieldValue& value) {
  require_components(value, space.components);
  if (std::ranges::all_of(value.components, &form::Expr::is_zero)) return std::vector<double>(space.map->owned(), 0.0);
  CellFunction function = mesh.function(value);
  std::vector<double> sums(space.map->stored(), 0.0);
  std::vector<std::uint16_t> counts(sums.size(), 0);
  space.mesh->communicator.agree_on_errors([&] {
    for (const CellBlock& block : space.mesh->blocks) {
      const auto nodes = ReferencePoint::list(block.shape, Element::of(block.shape, space.order).nodes());
      for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
        const auto dofs = space.cell_dofs[cell];
        for (std::size_t node = 0; node < nodes.size(); ++node) {
          if (function.is_continuous() && counts[dofs[node]] > 0) continue;
          std::size_t entry = node;
          for (const double component : function.finite(cell, nodes[node])) {
            sums[dofs[entry]] += component;
            ++counts[dofs[entry]];
            entry += nodes.size();
          }
        }
      }
    }
  });
  if (!function.is_continuous()) {
    space.map->merge_copies(sums, std::plus());
    space.map->merge_copies(counts, std::plus<std::uint16_t>());
    for (std::size_t dof = 0; dof < sums.size(); ++dof) sums[dof] /= counts[dof];
  }
  sums.resize(space.map->owned());
  return sums;
}

Vector interpolate(const ModelMesh& mesh, const FieldSpace& space, const FieldValue& value) {
  return Vector::from_host(space.layout(), nodal_values(mesh, space.space(), value));
}

}  // namespace infem
