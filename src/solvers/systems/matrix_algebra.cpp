#include "solvers/systems/matrix_algebra.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace infem {

HostMatrix with_local_columns(GlobalRows rows, const Communicator& communicator, std::int32_t owned_columns) {
  const std::int64_t first = IndexMap(communicator, owned_columns).first();
  const auto is_ghost = [&](std::int64_t column) { return column < first || column >= first + owned_columns; };
  std::vector<std::int64_t> ghosts;
  std::ranges::copy_if(rows.columns, std::back_inserter(ghosts), is_ghost);
  std::ranges::sort(ghosts);
  ghosts.erase(std::ranges::unique(ghosts).begin(), ghosts.end());
  HostMatrix matrix{nullptr, std::move(rows.offsets), {}, std::move(rows.values)};
  matrix.columns.reserve(rows.columns.size());
  for (const std::int64_t column : rows.columns) {
    matrix.columns.push_back(static_cast<std::int32_t>(
        is_ghost(column) ? owned_columns + (std::ranges::lower_bound(ghosts, column) - ghosts.begin())
                         : column - first));
  }
  matrix.column_map = std::make_shared<IndexMap>(communicator, owned_columns, std::move(ghosts));
  return matrix;
}

HostMatrix joined(HostBlocks blocks, const std::vector<std::int32_t>& sizes, const Communicator& communicator) {
  if (sizes.size() == 1 && blocks[0][0]) return std::move(*blocks[0][0]);
  const std::int32_t owned = std::reduce(sizes.begin(), sizes.end());
  const std::int64_t first = IndexMap(communicator, owned).first();
  GlobalRows rows;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    std::vector<std::vector<std::int64_t>> numbers(sizes.size());  // in the whole, of each block's columns
    for (std::size_t j = 0; j < sizes.size(); ++j) {
      if (!blocks[i][j]) continue;
      numbers[j].resize(blocks[i][j]->column_map->stored());
      std::iota(numbers[j].begin(), numbers[j].end(), std::reduce(sizes.data(), sizes.data() + j, first));
      blocks[i][j]->column_map->update_ghosts(numbers[j]);
    }
    for (std::int32_t row = 0; row < sizes[i]; ++row) {
      for (std::size_t j = 0; j < sizes.size(); ++j) {
        if (!blocks[i][j]) continue;
        const HostMatrix& block = *blocks[i][j];
        for (std::int32_t k = block.offsets[row]; k < block.offsets[row + 1]; ++k) {
          rows.columns.push_back(numbers[j][block.columns[k]]);
          rows.values.push_back(block.values[k]);
        }
      }
      rows.offsets.push_back(static_cast<std::int32_t>(rows.columns.size()));
    }
    blocks[i].clear();
  }
  return with_local_columns(std::move(rows), communicator, owned);
}

std::vector<double> at_columns(const HostMatrix& matrix, std::vector<double> owned) {
  owned.resize(matrix.column_map->stored());
  matrix.column_map->update_ghosts(owned);
  return owned;
}

void scale_entries(HostMatrix& matrix, std::span<const double> rows, std::vector<double> columns) {
  columns = at_columns(matrix, std::move(columns));
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k)
      matrix.values[k] *= rows[row] * columns[matrix.columns[k]];
  }
}

}  // namespace infem
