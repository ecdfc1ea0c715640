#include "model/given/field_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "infem/errors.hpp"

namespace infem {
namespace {

std::vector<double> values_in_one_cell(const Space& space, CellFunction& function) {
  std::vector<EntryPlace> places = entry_places(space);
  places.resize(space.map->owned() / space.components);  // those of the first component
  const std::vector<double> by_node = function.at_nodes(space, places);
  std::vector<double> values(by_node.size());
  space.mesh->communicator.agree_on_errors([&] {
    for (std::size_t i = 0; i < places.size(); ++i) {
      const auto [cell, first_component, node] = places[i];
      for (int component = 0; component < space.components; ++component) {
        const double value = values[component * places.size() + i] = by_node[i * space.components + component];
        if (!std::isfinite(value)) function.finite(cell, {space.mesh->shape(cell), space.element(cell).nodes()[node]});
      }
    }
  });
  return values;
}

std::vector<double> means_of_cells(const Space& space, CellFunction& function) {
  std::vector<double> sums(space.map->stored(), 0.0);
  std::vector<std::uint16_t> counts(sums.size(), 0);
  space.mesh->communicator.agree_on_errors([&] {
    for (const CellBlock& block : space.mesh->blocks) {
      const auto nodes = ReferencePoint::list(block.shape, Element::of(block.shape, space.order).nodes());
      for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
        const auto dofs = space.cell_dofs[cell];
        for (std::size_t node = 0; node < nodes.size(); ++node) {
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
  space.map->merge_copies(sums, std::plus());
  space.map->merge_copies(counts, std::plus<std::uint16_t>());
  sums.resize(space.map->owned());
  for (std::size_t dof = 0; dof < sums.size(); ++dof) sums[dof] /= counts[dof];
  return sums;
}

}  // namespace

void require_components(const FieldValue& value, std::size_t components) {
  if (value.components.size() == components) return;
  throw InputError(fmt::format("{}: the value has {} components, and the field {}", value.origin,
                               value.components.size(), components));
}

std::vector<double> nodal_values(const ModelMesh& mesh, const Space& space, const FieldValue& value) {
  require_components(value, space.components);
  if (std::ranges::all_of(value.components, &form::Expr::is_zero)) return std::vector<double>(space.map->owned(), 0.0);
  CellFunction function = mesh.function(value);
  return function.is_continuous() ? values_in_one_cell(space, function) : means_of_cells(space, function);
}

Vector interpolate(const ModelMesh& mesh, const FieldSpace& space, const FieldValue& value) {
  return Vector::from_host(space.layout(), nodal_values(mesh, space.space(), value));
}

}  // namespace infem
