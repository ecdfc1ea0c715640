#include "model/given/piola.hpp"

#include <algorithm>

#include "form/calculus.hpp"
#include "form/tensor.hpp"
#include "form/time_derivative.hpp"

namespace infem {
namespace {

using form::Expr;
using form::Tensor;

/// The matrix that takes a field's reference components to its physical ones.
Tensor piola_matrix(Family family, const Mesh& mesh) {
  const int dimension = mesh.dimension;
  std::vector<Expr> entries(dimension * dimension);
  for (int i = 0; i < dimension * dimension; ++i) {
    if (!mesh.spacing) entries[i] = form::field(jacobian_name, i);
    if (mesh.spacing && i % (dimension + 1) == 0) entries[i] = (*mesh.spacing)[i / dimension];
  }
  const Tensor jacobian({dimension, dimension}, std::move(entries));
  return family == Family::hcurl ? transpose(inv(jacobian)) : jacobian / det(jacobian);
}

/// The part of ∂uᵢ/∂xⱼ that comes from the matrix's own variation. It is symmetric in H(curl) and has no trace in
/// H(div). It is built so, and therefore cancels in the graph of a curl or a divergence.
Expr bend(Family family, const Tensor& matrix, const Tensor& reference, int i, int j) {
  const int dimension = reference.shape().front();
  const auto entry = [&](int row, int axis) { return dot(reference, grad(matrix[row], dimension))[axis].scalar(); };
  if (family == Family::hcurl) return entry(std::min(i, j), std::max(i, j));
  if (i != j || i > 0) return entry(i, j);
  Expr others;
  for (int axis = 1; axis < dimension; ++axis) others = others + entry(axis, axis);
  return -others;
}

Expr physical_slot(const form::Symbol& slot, Family family, const Mesh& mesh) {
  const Tensor matrix = piola_matrix(family, mesh), reference = form::field_value(slot.name, mesh.dimension);
  if (slot.derivative == form::Symbol::value) return dot(matrix[slot.component], reference).scalar();
  const Expr straight = dot(matrix[slot.component], grad(reference, mesh.dimension))[slot.derivative].scalar();
  return mesh.is_affine() ? straight : straight + bend(family, matrix, reference, slot.component, slot.derivative);
}

}  // namespace

HostField make_jacobian_field(const std::shared_ptr<const Mesh>& mesh) {
  const int dimension = mesh->dimension;
  const auto space = make_broken_space(mesh, mesh->is_affine() ? 0 : mesh->geometry_order, dimension * dimension);
  std::vector<double> values(space->map->stored());
  for (const CellBlock& block : mesh->blocks) {
    const auto nodes = ReferencePoint::list(block.shape, Element::of(block.shape, space->order).nodes());
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      for (std::size_t node = 0; node < nodes.size(); ++node) {
        const auto jacobian = mesh->jacobian(cell, nodes[node].gradients(mesh->geometry_order));
        for (int i = 0; i < space->components; ++i) {
          values[space->cell_dofs[cell][i * nodes.size() + node]] = jacobian[i / dimension][i % dimension];
        }
      }
    }
  }
  return {space, std::move(values)};
}

Expr with_piola_maps(const Expr& expression, std::span<const StateDescription> states, const Mesh& mesh) {
  if (std::ranges::none_of(states, is_vector_family, &StateDescription::family)) return expression;
  return form::substitute(expression, [&](const form::Symbol& symbol) -> std::optional<Expr> {
    const auto earlier = form::split_level(symbol.name);
    const auto state = std::ranges::find_if(states, [&](const StateDescription& field) {
      return symbol.is_of_field(field.name) || symbol.is_of_field(form::test_name(field.name)) ||
             (earlier && earlier->field == field.name);
    });
    if (state == states.end() || !is_vector_family(state->family)) return std::nullopt;
    return form::on_side(physical_slot(symbol, state->family, mesh), symbol.side);
  });
}

}  // namespace infem
