#include "solvers/upwinding.hpp"

#include <algorithm>
#include <cmath>

namespace infem {
namespace {

/// For each entry, the one with its row and column exchanged.
std::vector<double> mirrored_values(const HostMatrix& matrix) {
  struct Entry {
    std::int64_t row, column;
    double value;
  };
  const IndexMap& map = *matrix.column_map;
  std::vector<double> mirrored(matrix.values.size(), 0.0);
  const auto set = [&](std::int64_t row, std::int64_t column, double value) {
    const auto end = matrix.columns.begin() + matrix.offsets[row + 1];
    const auto found = std::find(matrix.columns.begin() + matrix.offsets[row], end, column);
    if (found != end) mirrored[found - matrix.columns.begin()] = value;
  };
  std::vector<std::vector<Entry>> outgoing(map.communicator().size());
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      if (matrix.columns[k] < map.owned()) {
        set(matrix.columns[k], row, matrix.values[k]);
      } else {
        const std::int64_t ghost = map.global_number(matrix.columns[k]);
        outgoing[map.owner(ghost)].push_back({ghost, map.global_number(row), matrix.values[k]});
      }
    }
  }
  for (const auto& entries : map.communicator().exchange(outgoing)) {
    for (const auto& [row, column, value] : entries) {
      const auto ghost = std::ranges::lower_bound(map.ghosts(), column);
      if (ghost == map.ghosts().end() || *ghost != column) continue;
      set(row - map.first(), map.owned() + (ghost - map.ghosts().begin()), value);
    }
  }
  return mirrored;
}

}  // namespace

HostMatrix upwinded(HostMatrix matrix) {
  const std::vector<double> mirrored = mirrored_values(matrix);
  const std::vector<double> diagonal = matrix.diagonal();
  // The residual may be written with either sign, and advection can turn that of single rows.
  double trace = 0;
  for (const double entry : diagonal) trace += entry;
  const double sign = matrix.column_map->communicator().sum(trace) < 0 ? -1 : 1;
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    double added = 0;
    double* on_diagonal = nullptr;
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      double& value = matrix.values[k];
      if (matrix.columns[k] == row) on_diagonal = &value;
      const double symmetric = sign * (value + mirrored[k]) / 2;
      const double diffusion = sign * std::max(0.0, std::abs(value - mirrored[k]) / 2 + std::min(symmetric, 0.0));
      value -= diffusion;
      added += diffusion;
    }
    if (on_diagonal != nullptr) *on_diagonal += added;
  }
  return matrix;
}

}  // namespace infem
