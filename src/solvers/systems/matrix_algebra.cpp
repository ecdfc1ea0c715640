#include "solvers/systems/matrix_algebra.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "base/mpi_turn.hpp"
#include "mesh/families/facets.hpp"
#include "operators/row_exchange.hpp"
#include "solvers/hypre_matrix.hpp"

namespace infem {

namespace {

HostMatrix with_local_columns(GlobalRows rows, const IndexMap& columns) {
  std::vector<std::int64_t> ghosts;
  std::ranges::copy_if(rows.columns, std::back_inserter(ghosts), [&](std::int64_t column) {
    return column < columns.first() || column >= columns.first() + columns.owned();
  });
  HostMatrix matrix{map_with_ghosts(columns, std::move(ghosts)), std::move(rows.offsets), {}, std::move(rows.values)};
  matrix.columns.reserve(rows.columns.size());
  for (const std::int64_t column : rows.columns) matrix.columns.push_back(local_number(*matrix.column_map, column));
  return matrix;
}

}  // namespace

HostMatrix transposed(const HostMatrix& matrix) {
  const auto turn = take_mpi_turn();
  hypre_ParCSRMatrix* result = nullptr;
  hypre_ParCSRMatrixTranspose(to_hypre(matrix).get(), &result, 1);
  return from_hypre(*HypreMatrix(result), matrix.column_map->communicator());
}

HostMatrix weighted_product(const HostMatrix& left, std::span<const double> weights, HostMatrix right) {
  const auto turn = take_mpi_turn();
  scale_entries(right, weights, std::vector<double>(right.column_map->owned(), 1.0));
  const Communicator ranks = left.column_map->communicator();
  const HypreMatrix first = to_hypre(left), second = to_hypre(std::move(right));
  return from_hypre(*HypreMatrix(hypre_ParCSRMatMat(first.get(), second.get())), ranks);
}

HostMatrix sum(const HostMatrix& a, const HostMatrix& b) {
  const auto turn = take_mpi_turn();
  hypre_ParCSRMatrix* result = nullptr;
  const HypreMatrix first = to_hypre(a), second = to_hypre(b);
  hypre_ParCSRMatrixAdd(1, first.get(), 1, second.get(), &result);
  return from_hypre(*HypreMatrix(result), a.column_map->communicator());
}

HostMatrix joined(HostBlocks blocks, const std::vector<std::int32_t>& sizes, const Communicator& communicator) {
  if (sizes.size() == 1 && blocks[0][0]) return *blocks[0][0];
  const IndexMap whole(communicator, std::reduce(sizes.begin(), sizes.end()));
  GlobalRows rows;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    std::vector<std::vector<std::int64_t>> numbers(sizes.size());  // in the whole, of each block's columns
    for (std::size_t j = 0; j < sizes.size(); ++j) {
      if (!blocks[i][j]) continue;
      numbers[j].resize(blocks[i][j]->column_map->stored());
      std::iota(numbers[j].begin(), numbers[j].end(), std::reduce(sizes.data(), sizes.data() + j, whole.first()));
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
  return with_local_columns(std::move(rows), whole);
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

void drop_round_off(HostMatrix& matrix) {
  const std::vector<double> largest = row_magnitudes(matrix);
  HostMatrix kept;
  kept.column_map = matrix.column_map;
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      if (!(std::abs(matrix.values[k]) < 2e-15 * largest[row])) kept.add(matrix.columns[k], matrix.values[k]);
    }
    kept.end_row();
  }
  matrix = std::move(kept);
}

void fill_diagonal(HostMatrix& matrix) {
  const Communicator& ranks = matrix.column_map->communicator();
  const std::vector<double> diagonal = matrix.diagonal();
  if (!ranks.any(std::ranges::count(diagonal, 0.0) > 0)) return;
  const double highest = ranks.max(diagonal.empty() ? 0 : std::ranges::max(diagonal));
  const double lowest = ranks.min(diagonal.empty() ? 0 : std::ranges::min(diagonal));
  HostMatrix filled;
  filled.column_map = matrix.column_map;
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    if (diagonal[row] == 0) filled.add(row, highest > -lowest ? highest : (lowest < 0 ? lowest : 1));
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      if (matrix.values[k] != 0) filled.add(matrix.columns[k], matrix.values[k]);
    }
    filled.end_row();
  }
  matrix = std::move(filled);
}

void pin_level(HostMatrix& matrix) {
  if (matrix.column_map->first() > 0 || matrix.row_count() == 0) return;
  const std::vector<double> diagonal = matrix.diagonal();
  const auto row = std::ranges::max_element(diagonal, {}, [](double x) { return std::abs(x); }) - diagonal.begin();
  for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
    if (matrix.columns[k] == row) matrix.values[k] *= 2;
  }
}

std::vector<double> row_magnitudes(const HostMatrix& matrix) {
  std::vector<double> largest(matrix.row_count(), 0.0);
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      const double size = std::abs(matrix.values[k]);
      if (size > largest[row] || std::isnan(size)) largest[row] = size;
    }
  }
  return largest;
}

}  // namespace infem
