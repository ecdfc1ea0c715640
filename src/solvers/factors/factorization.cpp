#include <algorithm>
#include <cassert>
#include <cmath>
#include <limits>
#include <utility>

#include "infem/errors.hpp"
#include "solvers/direct.hpp"
#include "solvers/factors/frontal_factors.hpp"
#include "solvers/factors/pivot_order.hpp"
#include "solvers/factors/pivoted_lu.hpp"

namespace infem {

struct SparsityAnalysis {
  std::vector<std::int32_t> offsets, columns;
  std::vector<std::int32_t> sequence;  // of minimum degree
  std::vector<std::int32_t> places;    // which `tree` was made for; a saddle point's also depend on its values
  std::shared_ptr<const FrontTree> tree;
};

namespace {

/// Every rank's values on the first rank, and nothing on the others.
template <class T>
std::vector<T> gather_on_first(std::vector<T> values, const Communicator& ranks) {
  std::vector<std::vector<T>> outgoing(ranks.size());
  outgoing.front() = std::move(values);
  std::vector<T> all;
  for (const auto& part : ranks.exchange(outgoing)) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// With global columns, and no `column_map`.
HostMatrix whole_on_first(const HostMatrix& matrix) {
  const IndexMap& map = *matrix.column_map;
  const Communicator& ranks = map.communicator();
  if (ranks.sum(std::ssize(matrix.values)) > std::numeric_limits<std::int32_t>::max())
    throw ResourceError("the direct solver takes at most 2^31 entries; set solver.kind = \"multigrid\"");
  std::vector<std::int32_t> lengths, columns;
  for (std::int32_t row = 0; row < matrix.row_count(); ++row)
    lengths.push_back(matrix.offsets[row + 1] - matrix.offsets[row]);
  for (const std::int32_t column : matrix.columns)
    columns.push_back(static_cast<std::int32_t>(map.global_number(column)));
  HostMatrix whole;
  for (const std::int32_t length : gather_on_first(std::move(lengths), ranks))
    whole.offsets.push_back(whole.offsets.back() + length);
  whole.columns = gather_on_first(std::move(columns), ranks);
  whole.values = gather_on_first(matrix.values, ranks);
  return whole;
}

std::unique_ptr<SparseFactors> factor_whole(const HostMatrix& matrix, bool symmetric, bool is_scaled,
                                            AnalysisCache& cache) {
  const Sparsity sparsity{matrix.offsets, matrix.columns};
  if (!std::ranges::all_of(matrix.values, [](double value) { return std::isfinite(value); }))
    throw SolveError("the operator overflowed");
  if (!cache || cache->offsets != matrix.offsets || cache->columns != matrix.columns) {
    cache.reset();
    cache = std::make_shared<SparsityAnalysis>(
        SparsityAnalysis{matrix.offsets, matrix.columns, minimum_degree_sequence(sparsity), {}, {}});
  }
  const std::vector<std::int32_t> places =
      is_scaled ? places_with_pivots(cache->sequence, sparsity, matrix.values) : places_in(cache->sequence);
  if (!cache->tree || cache->places != places || (cache->tree->sides == 1) != symmetric) {
    cache->tree.reset();
    cache->places = places;
    cache->tree = std::make_shared<FrontTree>(sparsity, places, symmetric);
  }
  // The solves of a scaled system are refined, which makes up for smaller pivots.
  const double threshold = is_scaled ? 1e-3 : 0.1;
  if (auto factors = std::make_unique<FrontalFactors>(cache->tree, matrix.values); factors->is_stable(threshold))
    return factors;
  return is_scaled ? pivoted_lu(sparsity, matrix.values, places, threshold) : pivoted_lu(sparsity, matrix.values);
}

}  // namespace

Factorization::Factorization(const HostMatrix& matrix, bool symmetric, bool is_scaled, AnalysisCache* cache)
    : factors_(mumps_factors(matrix, symmetric)), ranks_(matrix.column_map->communicator()) {
  AnalysisCache own;
  if (cache == nullptr) cache = &own;
  if (ranks_.size() > 1) row_counts_ = ranks_.gather_all(std::vector{matrix.row_count()});
  if (factors_) return;
  if (ranks_.size() == 1) {
    factors_ = factor_whole(matrix, symmetric, is_scaled, *cache);
    return;
  }
  const HostMatrix whole = whole_on_first(matrix);
  ranks_.agree_on_errors([&] {
    if (ranks_.rank() == 0) factors_ = factor_whole(whole, symmetric, is_scaled, *cache);
  });
}

Factorization::~Factorization() = default;

void Factorization::solve_in_place(std::span<std::vector<double>> columns, bool transposed) const {
  if (ranks_.size() == 1) return factors_->solve_block(columns, transposed);
  if (columns.empty()) return;
  // One message each way holds a rank's entries of all the columns.
  std::vector<std::vector<double>> outgoing(ranks_.size());
  for (std::vector<double>& column : columns) {
    outgoing.front().insert(outgoing.front().end(), column.begin(), column.end());
    column.clear();
  }
  std::vector<std::vector<double>> shares = ranks_.exchange(outgoing);
  for (int rank = 0; ranks_.rank() == 0 && rank < ranks_.size(); ++rank) {
    auto next = shares[rank].begin();
    for (std::vector<double>& column : columns) {
      column.insert(column.end(), next, next + row_counts_[rank]);
      next += row_counts_[rank];
    }
  }
  if (factors_) factors_->solve_block(columns, transposed);
  for (int rank = 0, first = 0; ranks_.rank() == 0 && rank < ranks_.size(); first += row_counts_[rank++]) {
    auto next = shares[rank].begin();
    for (const std::vector<double>& column : columns)
      next = std::copy_n(column.begin() + first, row_counts_[rank], next);
  }
  const std::vector<double> own = std::move(ranks_.exchange(shares).front());
  auto next = own.begin();
  for (std::vector<double>& column : columns) {
    column.assign(next, next + row_counts_[ranks_.rank()]);
    next += row_counts_[ranks_.rank()];
  }
}

std::vector<Vector> Factorization::solve(std::span<const Vector> loads, bool transposed) const {
  std::vector<std::vector<double>> columns;
  for (const Vector& load : loads) columns.push_back(load.to_host());
  solve_in_place(columns, transposed);
  std::vector<Vector> solutions;
  for (std::size_t i = 0; i < loads.size(); ++i) solutions.push_back(Vector::from_host(loads[i].layout(), columns[i]));
  return solutions;
}

HostMatrix dense_inverse(const HostMatrix& matrix, const std::vector<std::uint8_t>& fixed) {
  assert(matrix.column_map->communicator().size() == 1);
  const std::int32_t size = matrix.row_count();
  std::vector<std::vector<double>> rows(size, std::vector<double>(size, 0.0));
  for (std::int32_t row = 0; row < size; ++row) rows[row][row] = fixed.empty() || fixed[row] == 0 ? 1 : 0;
  AnalysisCache unused;
  factor_whole(matrix, false, false, unused)->solve_block(rows, true);
  HostMatrix result;
  result.column_map = matrix.column_map;
  for (const std::vector<double>& values : rows) {
    for (std::int32_t column = 0; column < size; ++column) {
      if (values[column] != 0) result.add(column, values[column]);
    }
    result.end_row();
  }
  return result;
}

}  // namespace infem
