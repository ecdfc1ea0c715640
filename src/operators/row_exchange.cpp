#include "operators/row_exchange.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "infem/errors.hpp"

namespace infem {
namespace {

struct Triplet {
  std::int64_t row, column;
  double value;
};

bool owns(const IndexMap& map, std::int64_t global) {
  return global >= map.first() && global < map.first() + map.owned();
}

/// Sends the entries for which `is_kept` in the rows of the ghosts to their owners. Returns what arrives, by row.
template <class Predicate>
std::vector<Triplet> exchange_ghost_rows(const HostMatrix& sparsity, const std::vector<double>& values,
                                         const IndexMap& rows, const IndexMap& columns, const Predicate& is_kept) {
  std::vector<std::vector<Triplet>> outgoing(rows.communicator().size());
  for (std::int32_t row = rows.owned(); row < rows.stored(); ++row) {
    auto& triplets = outgoing[rows.owner(rows.global_number(row))];
    for (std::int32_t k = sparsity.offsets[row]; k < sparsity.offsets[row + 1]; ++k) {
      if (values[k] == 0 || !is_kept(row, k)) continue;
      triplets.push_back({rows.global_number(row), columns.global_number(sparsity.columns[k]), values[k]});
    }
  }
  std::vector<Triplet> incoming;
  for (const auto& triplets : rows.communicator().exchange(outgoing)) {
    incoming.insert(incoming.end(), triplets.begin(), triplets.end());
  }
  std::ranges::stable_sort(incoming, {}, &Triplet::row);
  return incoming;
}

}  // namespace

std::shared_ptr<const IndexMap> map_with_ghosts(const IndexMap& map, std::vector<std::int64_t> numbers) {
  std::erase_if(numbers, [&](std::int64_t global) { return owns(map, global); });
  std::ranges::sort(numbers);
  return std::make_shared<IndexMap>(map.communicator(), map.owned(),
                                    std::vector(numbers.begin(), std::ranges::unique(numbers).begin()));
}

std::int32_t local_number(const IndexMap& map, std::int64_t global) {
  if (owns(map, global)) return static_cast<std::int32_t>(global - map.first());
  return map.owned() + static_cast<std::int32_t>(std::ranges::lower_bound(map.ghosts(), global) - map.ghosts().begin());
}

HostMatrix sum_into_owned_rows(const HostMatrix& sparsity, const std::vector<double>& values, MatrixAxis rows,
                               MatrixAxis columns) {
  const bool is_square = &rows.map == &columns.map;
  const auto is_kept = [&](std::int32_t row, std::int32_t k) {
    const std::int32_t column = sparsity.columns[k];
    return (is_square && row == column) || (values[k] != 0 && (rows.is_fixed[row] | columns.is_fixed[column]) == 0);
  };
  const std::vector<Triplet> incoming = exchange_ghost_rows(sparsity, values, rows.map, columns.map, is_kept);
  std::vector<std::int64_t> ghosts = columns.map.ghosts();
  for (const Triplet& triplet : incoming) ghosts.push_back(triplet.column);

  HostMatrix matrix;
  matrix.column_map = map_with_ghosts(columns.map, std::move(ghosts));
  // The arrays have their full length from the start, since a small problem spends much of its time here.
  matrix.columns.resize(values.size() - std::ranges::count(values, 0.0) + incoming.size() +
                        (is_square ? rows.map.owned() : 0));
  if (matrix.columns.size() > std::numeric_limits<std::int32_t>::max())
    throw ResourceError("an assembled matrix has more than 2^31 entries on one rank; use more ranks");
  matrix.values.resize(matrix.columns.size());
  std::int32_t* const kept_columns = matrix.columns.data();
  double* const kept_values = matrix.values.data();
  const std::int32_t owned_columns = columns.map.owned();
  auto arrived = incoming.begin();
  std::size_t count = 0;
  for (std::int32_t row = 0; row < rows.map.owned(); ++row) {
    for (std::int32_t k = sparsity.offsets[row], end = sparsity.offsets[row + 1]; k < end; ++k) {
      if (!is_kept(row, k)) continue;
      const std::int32_t column = sparsity.columns[k];
      kept_columns[count] =
          column < owned_columns ? column : local_number(*matrix.column_map, columns.map.global_number(column));
      kept_values[count++] = values[k];
    }
    for (; arrived != incoming.end() && arrived->row == rows.map.first() + row; ++arrived) {
      const std::int32_t column = local_number(*matrix.column_map, arrived->column);
      const std::size_t k =
          std::find(kept_columns + matrix.offsets.back(), kept_columns + count, column) - kept_columns;
      if (k == count) kept_columns[count++] = column;
      kept_values[k] += arrived->value;
    }
    // No other row sees a fixed entry, so its diagonal only has to be of a fitting size, and not zero.
    if (is_square && rows.is_fixed[row] != 0 && kept_values[count - 1] == 0) kept_values[count - 1] = 1;
    matrix.offsets.push_back(static_cast<std::int32_t>(count));
  }
  matrix.columns.resize(count);
  matrix.values.resize(count);
  return matrix;
}

}  // namespace infem
