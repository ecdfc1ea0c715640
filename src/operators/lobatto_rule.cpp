#include "operators/lobatto_rule.hpp"

namespace infem {
namespace {

/// The integral of each node's Lagrange polynomial.
std::vector<double> interpolatory_weights(const std::vector<double>& nodes) {
  const Quadrature gauss = make_quadrature(Shape::quadrilateral, static_cast<int>(nodes.size()));
  const std::vector<double> values = tabulate_line(nodes, gauss.line_points[0]).values;
  std::vector<double> weights(nodes.size(), 0.0);
  for (std::size_t i = 0; i < values.size(); ++i) {
    weights[i % nodes.size()] += gauss.line_weights[0][i / nodes.size()] * values[i];
  }
  return weights;
}

}  // namespace

Quadrature lobatto_rule(Shape shape, int order, int face) {
  const std::vector<double>& nodes = Element::of(shape, order).line_nodes();
  const int across = face == whole_cell ? -1 : reference_faces(shape)[face].axis();
  Quadrature rule = make_quadrature(shape, 0, face);
  rule.points = {Point{}};
  rule.weights = {1};
  for (int axis = 0; axis < dimension_of(shape); ++axis) {
    if (axis != across) {
      rule.line_points[axis] = nodes;
      rule.line_weights[axis] = interpolatory_weights(nodes);
    }
    std::vector<Point> points;
    std::vector<double> weights;
    for (std::size_t i = 0; i < rule.line_points[axis].size(); ++i) {
      for (std::size_t j = 0; j < rule.points.size(); ++j) {
        points.emplace_back(rule.points[j])[axis] = rule.line_points[axis][i];
        weights.push_back(rule.weights[j] * rule.line_weights[axis][i]);
      }
    }
    rule.points = std::move(points);
    rule.weights = std::move(weights);
  }
  return rule;
}

}  // namespace infem
