#include "solvers/aggregation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "base/random.hpp"

namespace infem {
namespace {

constexpr std::int32_t no_group = -1;

/// Row i lists the places at which `keys` is i.
HostMatrix members_of(const std::vector<std::int32_t>& keys) {
  HostMatrix key_of_place;
  for (const std::int32_t key : keys) {
    if (key != no_group) key_of_place.add(key, 1);
    key_of_place.end_row();
  }
  return key_of_place.local_transpose(keys.empty() ? 0 : std::ranges::max(keys) + 1);
}

std::span<const std::int32_t> columns_of(const HostMatrix& matrix, std::int32_t row) {
  return std::span(matrix.columns).subspan(matrix.offsets[row], matrix.offsets[row + 1] - matrix.offsets[row]);
}

/// The strong couplings between this rank's nodes, by the norm of each block once the diagonal is scaled to 1. A node
/// that is coupled to others in any way lists itself.
HostMatrix strong_couplings(const HostMatrix& matrix, const std::vector<std::int32_t>& nodes) {
  constexpr double threshold = 0.04;
  std::vector<double> diagonal = matrix.diagonal();
  for (double& entry : diagonal) entry = std::abs(entry);
  const HostMatrix rows_of = members_of(nodes);
  HostMatrix strong;
  std::vector<double> squares(rows_of.row_count(), 0.0);
  std::vector<std::int32_t> neighbours;
  for (std::int32_t node = 0; node < rows_of.row_count(); ++node) {
    bool is_coupled = false;
    for (const std::int32_t row : columns_of(rows_of, node)) {
      for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
        const std::int32_t column = matrix.columns[k];
        is_coupled = is_coupled || column != row;
        if (column >= matrix.row_count() || nodes[column] == node) continue;
        if (squares[nodes[column]] == 0) neighbours.push_back(nodes[column]);
        squares[nodes[column]] += matrix.values[k] / diagonal[row] * matrix.values[k] / diagonal[column];
      }
    }
    if (is_coupled) strong.add(node, 0);
    const double least = threshold * threshold * static_cast<double>(columns_of(rows_of, node).size());
    for (const std::int32_t other : neighbours) {
      if (const double square = std::exchange(squares[other], 0); square > least) strong.add(other, square);
    }
    neighbours.clear();
    strong.end_row();
  }
  return strong;
}

/// Whole neighbourhoods first; each node that is left joins the one of those that it is most strongly coupled to.
std::vector<std::int32_t> group_nodes(const HostMatrix& strong) {
  std::vector<std::int32_t> seeded(strong.row_count(), no_group);
  std::int32_t count = 0;
  for (std::int32_t node = 0; node < strong.row_count(); ++node) {
    const auto near = columns_of(strong, node);
    if (near.empty() || std::ranges::any_of(near, [&](auto other) { return seeded[other] != no_group; })) continue;
    for (const std::int32_t other : near) seeded[other] = count;
    ++count;
  }
  std::vector<std::int32_t> groups = seeded;
  for (std::int32_t node = 0; node < strong.row_count(); ++node) {
    double strongest = 0;
    for (std::int32_t k = strong.offsets[node]; seeded[node] == no_group && k < strong.offsets[node + 1]; ++k) {
      if (seeded[strong.columns[k]] == no_group || strong.values[k] <= strongest) continue;
      strongest = strong.values[k];
      groups[node] = seeded[strong.columns[k]];
    }
  }
  return groups;
}

double inner(const std::vector<double>& x, const std::vector<double>& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

/// An orthonormal basis of the vectors on these rows, by Gram-Schmidt twice. Appends their coordinates to `coarse`.
std::vector<std::vector<double>> orthonormal_basis(const NearNullSpace& vectors, std::span<const std::int32_t> rows,
                                                   std::vector<double>& coarse) {
  const std::size_t count = vectors.count;
  const std::size_t first = coarse.size();
  std::vector<std::vector<double>> basis;
  for (std::size_t j = 0; j < count; ++j) {
    std::vector<double> rest;
    for (const std::int32_t row : rows) rest.push_back(vectors.values[row * count + j]);
    const double whole = std::sqrt(inner(rest, rest));
    for (std::size_t step = 0; step < 2 * basis.size(); ++step) {
      const std::size_t i = step % basis.size();
      const double along = inner(basis[i], rest);
      coarse[first + i * count + j] += along;
      for (std::size_t row = 0; row < rest.size(); ++row) rest[row] -= along * basis[i][row];
    }
    const double length = std::sqrt(inner(rest, rest));
    if (!(length > 1e-8 * whole)) continue;  // nodes on a line cannot turn about it
    for (double& entry : rest) entry /= length;
    coarse.resize(coarse.size() + count, 0.0);
    coarse[first + basis.size() * count + j] = length;
    basis.push_back(std::move(rest));
  }
  return basis;
}

/// Of a matrix with a unit diagonal, by the power method.
double spectral_radius(const HostMatrix& matrix, const std::vector<double>& weights) {
  const IndexMap& map = *matrix.column_map;
  std::vector<double> x(map.stored());
  for (std::int32_t row = 0; row < map.owned(); ++row) {
    x[row] = (random_uniform(0, map.global_number(row)) - 0.5) / std::sqrt(std::abs(weights[row]));
  }
  std::vector<double> squares(2);
  for (int step = 0; step < 12; ++step) {
    map.update_ghosts(x);
    std::vector<double> y(x.size(), 0.0);
    squares = {0, 0};
    for (std::int32_t row = 0; row < map.owned(); ++row) {
      double sum = 0;
      for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k)
        sum += matrix.values[k] * x[matrix.columns[k]];
      y[row] = sum;
      squares[0] += std::abs(weights[row]) * x[row] * x[row];
      squares[1] += std::abs(weights[row]) * sum * sum;
    }
    x = std::move(y);
  }
  map.communicator().sum_in_place(squares);
  return std::sqrt(squares[1] / squares[0]);
}

}  // namespace

NearNullSpace rigid_motions(const Space& space, const std::vector<std::uint8_t>& fixed) {
  const int dimension = space.components;
  const std::int32_t rows = space.map->owned();
  const std::vector<Point> points = space.node_coordinates();
  NearNullSpace motions{dimension == 2 ? 3 : 6, {}, std::vector<std::int32_t>(rows)};
  motions.values.assign(static_cast<std::size_t>(rows) * motions.count, 0.0);
  for (std::int32_t row = 0; row < rows; ++row) {
    motions.nodes[row] = row % (rows / dimension);
    if (fixed[row] != 0) continue;
    double* values = &motions.values[static_cast<std::size_t>(row) * motions.count];
    const int component = space.component_of_owned(row);
    values[component] = 1;
    for (int other = 0; other < dimension; ++other) {
      const double arm = points[row][other] - space.mesh->lower[other];
      if (other != component) values[dimension - 1 + component + other] = other < component ? arm : -arm;
    }
  }
  return motions;
}

NearNullSpace gathered(const NearNullSpace& vectors, const Communicator& communicator) {
  std::vector<std::int32_t> nodes = vectors.nodes;
  const std::vector<std::int32_t> counts =
      communicator.gather_all(std::vector<std::int32_t>{nodes.empty() ? 0 : std::ranges::max(nodes) + 1});
  const std::int32_t first = std::accumulate(counts.begin(), counts.begin() + communicator.rank(), 0);
  for (std::int32_t& node : nodes) node += first;
  return {vectors.count, communicator.gather_all(vectors.values), communicator.gather_all(nodes)};
}

HostMatrix tentative_interpolation(const HostMatrix& matrix, NearNullSpace& vectors) {
  std::vector<std::int32_t> groups = vectors.nodes;
  std::ranges::transform(
      groups, groups.begin(),
      [of_node = group_nodes(strong_couplings(matrix, vectors.nodes))](auto node) { return of_node[node]; });
  const HostMatrix rows_of = members_of(groups);
  NearNullSpace coarse{vectors.count, {}, {}};
  HostMatrix restriction;
  for (std::int32_t group = 0; group < rows_of.row_count(); ++group) {
    const auto rows = columns_of(rows_of, group);
    for (const std::vector<double>& column : orthonormal_basis(vectors, rows, coarse.values)) {
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (std::abs(column[i]) > 1e-14) restriction.add(rows[i], column[i]);
      }
      restriction.end_row();
      coarse.nodes.push_back(group);
    }
  }
  vectors = std::move(coarse);
  HostMatrix interpolation = restriction.local_transpose(matrix.row_count());
  interpolation.column_map = std::make_shared<IndexMap>(matrix.column_map->communicator(), restriction.row_count());
  return interpolation;
}

HostMatrix jacobi_step(HostMatrix matrix) {
  const std::vector<double> diagonal = matrix.diagonal();
  const auto change_entries = [&](const auto& change) {
    for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
      for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) change(row, k);
    }
  };
  change_entries([&](std::int32_t row, std::int32_t k) { matrix.values[k] /= diagonal[row]; });
  const double damping = 4.0 / 3 / spectral_radius(matrix, diagonal);
  change_entries([&](std::int32_t row, std::int32_t k) {
    matrix.values[k] = (matrix.columns[k] == row ? 1 : 0) - damping * matrix.values[k];
  });
  return matrix;
}

}  // namespace infem
