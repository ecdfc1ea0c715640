#include "operators/basis.hpp"

#include <algorithm>
#include <functional>

namespace infem {
namespace {

std::vector<double> entrywise_product(std::span<const double> a, std::span<const double> b) {
  std::vector<double> product(a.size());
  std::ranges::transform(a, b, product.begin(), std::multiplies());
  return product;
}

}  // namespace

std::vector<double> dense_tables(const Element& element, std::span<const Point> points) {
  const int dimension = dimension_of(element.shape());
  const std::size_t table = points.size() * element.size();
  std::vector<double> tables((1 + dimension) * table);
  for (std::size_t entry = 0; const Point& point : points) {
    const auto values = element.values(point);
    const auto gradients = element.gradients(point);
    for (int node = 0; node < element.size(); ++node, ++entry) {
      tables[entry] = values[node];
      for (int axis = 0; axis < dimension; ++axis) tables[(1 + axis) * table + entry] = gradients[node][axis];
    }
  }
  return tables;
}

Basis make_basis(const Element& element, const Quadrature& rule) {
  Basis basis;
  basis.dimension = dimension_of(element.shape());
  basis.nodes = element.size();
  basis.points = static_cast<int>(rule.points.size());
  if (is_tensor_product(element.shape())) {
    basis.line_nodes = element.order() + 1;
    bool collocated = element.order() > 0;
    for (int axis = 0; axis < basis.dimension; ++axis) {
      basis.line_points[axis] = static_cast<int>(rule.line_points[axis].size());
      basis.lines[axis] = tabulate_line(element.line_nodes(), rule.line_points[axis]);
      collocated = collocated && basis.line_points[axis] >= basis.line_nodes;
    }
    if (collocated) basis.collocation = tabulate_line(rule.line_points[0], rule.line_points[0]).slopes;
    return basis;
  }
  basis.dense = dense_tables(element, rule.points);
  return basis;
}

Basis product_basis(const Basis& basis, int first_slot, int second_slot) {
  Basis product = basis;
  product.collocation.clear();
  if (basis.is_tensor_product()) {
    for (int axis = 0; axis < basis.dimension; ++axis) {
      const LineTables& line = basis.lines[axis];
      const auto factor = [&](int slot) { return std::span(slot == 1 + axis ? line.slopes : line.values); };
      product.lines[axis] = {entrywise_product(factor(first_slot), factor(second_slot)), {}};
    }
    return product;
  }
  const std::size_t table = static_cast<std::size_t>(basis.points) * basis.nodes;
  const auto factor = [&](int slot) { return std::span(basis.dense).subspan(slot * table, table); };
  product.dense = entrywise_product(factor(first_slot), factor(second_slot));
  return product;
}

}  // namespace infem
