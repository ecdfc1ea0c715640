#include "solvers/direct.hpp"

#include <Eigen/SparseCholesky>
#include <Eigen/SparseLU>
#include <cassert>
#include <cmath>
#include <optional>

#include "infem/errors.hpp"

namespace infem {
namespace {

using Matrix = Eigen::SparseMatrix<double>;
using Triplet = Eigen::Triplet<double>;

std::vector<Triplet> global_triplets(const HostMatrix& matrix) {
  const IndexMap& map = *matrix.column_map;
  std::vector<Triplet> triplets;
  triplets.reserve(matrix.values.size());
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      triplets.emplace_back(map.global_number(row), map.global_number(matrix.columns[k]), matrix.values[k]);
    }
  }
  return triplets;
}

/// Every rank's values on the first rank, and nothing on the others.
template <class T>
std::vector<T> gather_on_first(std::vector<T> values, const Communicator& communicator) {
  if (communicator.size() == 1) return values;
  std::vector<std::vector<T>> outgoing(communicator.size());
  outgoing.front() = std::move(values);
  std::vector<T> all;
  for (const auto& part : communicator.exchange(outgoing)) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Matrix to_matrix(std::vector<Triplet> triplets, std::int64_t size) {  // NOLINT(performance-unnecessary-value-param)
  Matrix matrix(size, size);
  matrix.setFromTriplets(triplets.begin(), triplets.end());
  return matrix;
}

}  // namespace

struct SparseFactors {
  std::optional<Eigen::SimplicialLDLT<Matrix>> cholesky;
  std::optional<Eigen::SparseLU<Matrix>> lu;

  SparseFactors(const Matrix& matrix, bool symmetric) {
    if (!matrix.coeffs().allFinite()) throw SolveError("the operator overflowed");
    if (symmetric && factor_definite(matrix)) return;
    if (lu.emplace(matrix).info() != Eigen::Success) throw SolveError("the operator is singular");
  }

  /// Without pivoting only a definite matrix is safe, and then each pivot has the sign of the first.
  bool factor_definite(const Matrix& matrix) {
    auto& factors = cholesky.emplace(matrix);
    if (factors.info() == Eigen::Success) {
      const Eigen::ArrayXd pivots = factors.vectorD();
      if ((pivots > 0).all() || (pivots < 0).all()) return true;
    }
    cholesky.reset();
    return false;
  }

  void solve(std::vector<double>& values, bool transposed) {
    Eigen::Map<Eigen::VectorXd> x(values.data(), static_cast<Eigen::Index>(values.size()));
    const Eigen::VectorXd b = x;
    if (cholesky) {
      x = cholesky->solve(b);
    } else if (lu && transposed) {
      x = lu->transpose().solve(b);
    } else if (lu) {
      x = lu->solve(b);
    }
  }
};

Factorization::Factorization(const HostMatrix& matrix, bool symmetric) : map_(matrix.column_map) {
  const Communicator& communicator = map_->communicator();
  std::vector<Triplet> triplets = gather_on_first(global_triplets(matrix), communicator);
  communicator.agree_on_errors([&] {
    if (communicator.rank() > 0) return;
    const Matrix whole = to_matrix(std::move(triplets), map_->global_size());
    factors_ = std::make_unique<SparseFactors>(whole, symmetric);
  });
}

Factorization::~Factorization() = default;

Vector Factorization::solve(const Vector& b, bool transposed) const {
  const Communicator& communicator = map_->communicator();
  std::vector<double> values = gather_on_first(b.to_host(), communicator);
  if (factors_) factors_->solve(values, transposed);
  std::vector<std::vector<double>> outgoing(communicator.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    outgoing[map_->owner(static_cast<std::int64_t>(i))].push_back(values[i]);
  return Vector::from_host(b.layout(), communicator.exchange(outgoing).front());
}

HostMatrix dense_inverse(const HostMatrix& matrix, const std::vector<std::uint8_t>& fixed) {
  assert(matrix.column_map->communicator().size() == 1);
  const std::int32_t size = matrix.row_count();
  SparseFactors factors(to_matrix(global_triplets(matrix), size), false);
  HostMatrix result;
  result.column_map = matrix.column_map;
  for (std::int32_t row = 0; row < size; ++row) {
    if (fixed.empty() || fixed[row] == 0) {
      std::vector<double> values(size, 0.0);
      values[row] = 1;
      factors.solve(values, true);
      for (std::int32_t column = 0; column < size; ++column) {
        if (values[column] != 0) result.add(column, values[column]);
      }
    }
    result.end_row();
  }
  return result;
}

}  // namespace infem
