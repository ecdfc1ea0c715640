#include "operators/straight_simplex.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace infem {
namespace {

using SmallSquare = std::array<std::array<double, 3>, 3>;

SmallSquare inverse_of(const SmallSquare& matrix) {
  const auto cofactor = [&](int i, int j) {
    const auto entry = [&](int down, int right) { return matrix[(i + down) % 3][(j + right) % 3]; };
    return entry(1, 1) * entry(2, 2) - entry(1, 2) * entry(2, 1);
  };
  SmallSquare inverse{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) inverse[j][i] = cofactor(i, j);
  }
  const double scale = 1 / (matrix[0][0] * inverse[0][0] + matrix[0][1] * inverse[1][0] + matrix[0][2] * inverse[2][0]);
  for (auto& row : inverse) {
    for (double& entry : row) entry *= scale;
  }
  return inverse;
}

}  // namespace

bool are_straight_simplices(const Mesh& mesh, const CellSet& cells) {
  return mesh.geometry_order == 1 && cells.face == whole_cell &&
         (cells.shape == Shape::triangle || cells.shape == Shape::tetrahedron);
}

double map_unit(const Mesh& mesh) {
  return std::max({mesh.upper[0] - mesh.lower[0], mesh.upper[1] - mesh.lower[1], mesh.upper[2] - mesh.lower[2]});
}

std::vector<double> inverse_maps(const Mesh& mesh, const CellSet& cells) {
  const int dimension = mesh.dimension;
  const double scale = 1 / map_unit(mesh);
  const std::int32_t batch_count = cells.batch_count();
  const std::size_t batch_values = static_cast<std::size_t>(dimension) * dimension * batch_size;
  std::vector<double> maps(batch_count * batch_values);
#pragma omp parallel for schedule(static) if (batch_count > 64)
  for (std::int32_t batch = 0; batch < batch_count; ++batch) {
    for (int lane = 0; lane < batch_size; ++lane) {
      const auto corners = mesh.cell_nodes[cells.cells[std::min(batch * batch_size + lane, cells.size() - 1)]];
      SmallSquare jacobian{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
      for (int i = 0; i < dimension; ++i) {
        for (int j = 0; j < dimension; ++j) {
          jacobian[i][j] = scale * (mesh.nodes[corners[j + 1]][i] - mesh.nodes[corners[0]][i]);
        }
      }
      const SmallSquare inverse = inverse_of(jacobian);
      double* out = &maps[batch * batch_values + lane];
      for (int i = 0; i < dimension; ++i) {
        for (int j = 0; j < dimension; ++j) out[(i * dimension + j) * batch_size] = inverse[i][j];
      }
    }
  }
  return maps;
}

CondensedRule::CondensedRule(const Quadrature& source, Shape shape, int order) {
  const Element& quadratic = Element::of(shape, 2);
  rule.points = order == 1 ? std::vector{reference_centre(shape)} : quadratic.nodes();
  rule.weights.assign(rule.points.size(), 0.0);
  for (int from = 0; std::cmp_less(from, source.points.size()); ++from) {
    const std::vector<double> values = order == 1 ? std::vector{1.0} : quadratic.values(source.points[from]);
    for (int to = 0; std::cmp_less(to, values.size()); ++to) {
      if (std::abs(values[to]) > 1e-14) shares.push_back({to, from, values[to]});
      rule.weights[to] += values[to] * source.weights[from];
    }
  }
  std::ranges::stable_sort(shares, {}, &LocalEntry::row);
}

bool is_condensed_quadratic(const BilinearPlan& plan) {
  const Basis& basis = plan.field.basis;
  const int slots = basis.dimension + 1;
  if (plan.maps.empty() || basis.nodes != slots * (slots + 1) / 2 || basis.points != basis.nodes) return false;
  for (int node = 0; node < basis.nodes; ++node) {
    if (std::abs(basis.dense[node * basis.nodes + node] - 1) > 1e-12) return false;
  }
  return have_only_gradients(plan.terms, basis.dimension);
}

std::vector<double> diffusion_metrics(const BilinearPlan& plan) {
  if (plan.field.components != 1 || plan.coefficient_count != 1 || !is_condensed_quadratic(plan)) return {};
  SmallSquare tensor{};
  for (const BilinearTerm& term : plan.terms) tensor[term.test_slot - 1][term.trial_slot - 1] += term.factor;
  if (tensor[0][1] != tensor[1][0] || tensor[0][2] != tensor[2][0] || tensor[1][2] != tensor[2][1]) return {};

  const int dimension = plan.field.basis.dimension;
  const std::size_t row_values = static_cast<std::size_t>(dimension) * batch_size;
  std::vector<double> metrics(plan.maps.size() / dimension * (dimension + 1) / 2, 0.0);
  double* out = metrics.data();
  for (std::size_t first = 0; first < plan.maps.size(); first += dimension * row_values) {
    for (int i = 0; i < dimension; ++i) {
      for (int j = i; j < dimension; ++j, out += batch_size) {
        for (const BilinearTerm& term : plan.terms) {
          const double* test = &plan.maps[first + i * row_values + (term.test_slot - 1) * batch_size];
          const double* trial = &plan.maps[first + j * row_values + (term.trial_slot - 1) * batch_size];
          for (int lane = 0; lane < batch_size; ++lane) out[lane] += term.factor * test[lane] * trial[lane];
        }
      }
    }
  }
  return metrics;
}

}  // namespace infem
