#include "solvers/direct.hpp"

#include <Eigen/SparseCholesky>
#include <Eigen/SparseLU>
#include <cassert>
#include <cmath>
#include <optional>

#include "infem/errors.hpp"
#include "solvers/sparse_factors.hpp"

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

using Permutation = Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int>;

/// The place of each unknown in an order of minimum degree, except that one with next to nothing on the diagonal waits
/// until a neighbour of its own has been eliminated and has given it a pivot.
Permutation diagonal_order(const Matrix& matrix) {
  const int size = static_cast<int>(matrix.rows());
  Matrix identity(size, size);
  identity.setIdentity();
  Permutation sequence;
  Eigen::AMDOrdering<int>()(Matrix(matrix + identity), sequence);  // it would put last what has no diagonal
  const Eigen::ArrayXd diagonal = matrix.diagonal().array().abs();
  const auto is_strong = [](double entry) { return std::abs(entry) > 0.05; };
  enum class State : std::uint8_t { ahead, waiting, placed, taken };
  std::vector<State> states(size, State::ahead);
  Permutation places(size);
  int next = 0;
  const auto neighbour = [&](int unknown, State state) {
    for (Matrix::InnerIterator entry(matrix, unknown); entry; ++entry) {
      if (states[entry.index()] == state && is_strong(entry.value())) return entry.index();
    }
    return -1;
  };
  for (const int unknown : sequence.indices()) {
    const bool has_pivot = is_strong(diagonal[unknown]);
    const int partner = neighbour(unknown, has_pivot ? State::waiting : State::placed);
    states[unknown] = has_pivot ? State::placed : State::waiting;
    if (has_pivot) places.indices()[unknown] = next++;
    if (partner < 0) continue;
    places.indices()[has_pivot ? partner : unknown] = next++;
    states[unknown] = states[partner] = State::taken;
  }
  for (const int unknown : sequence.indices()) {
    if (states[unknown] == State::waiting) places.indices()[unknown] = next++;
  }
  return places;
}

/// COLAMD, which bounds the fill under any pivots, unless an order has been set.
struct OrderUnlessSet {
  void operator()(const Matrix& matrix, Permutation& places) const {
    if (places.size() == 0) Eigen::COLAMDOrdering<int>()(matrix, places);
  }
};

class Lu final : public Eigen::SparseLU<Matrix, OrderUnlessSet> {
 public:
  Lu(const Matrix& matrix, bool is_scaled) {
    if (is_scaled) {
      m_perm_c = diagonal_order(matrix);
      setPivotThreshold(1e-3);
    }
    compute(matrix);
  }
};

struct EigenFactors final : SparseFactors {
  std::optional<Eigen::SimplicialLDLT<Matrix>> cholesky;
  std::optional<Lu> lu;

  EigenFactors(const Matrix& matrix, bool symmetric, bool is_scaled) {
    if (!matrix.coeffs().allFinite()) throw SolveError("the operator overflowed");
    if (symmetric && (!is_scaled || may_be_definite(matrix)) && factor_definite(matrix)) return;
    if (lu.emplace(matrix, is_scaled).info() != Eigen::Success) throw SolveError("the operator is singular");
  }

  static bool may_be_definite(const Matrix& matrix) {
    const Eigen::ArrayXd diagonal = matrix.diagonal();
    return (diagonal > 0).all() || (diagonal < 0).all();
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

  void solve(std::vector<double>& values, bool transposed) override {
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

}  // namespace

Factorization::Factorization(const HostMatrix& matrix, bool symmetric, bool is_scaled)
    : factors_(mumps_factors(matrix, symmetric)), map_(matrix.column_map) {
  if (factors_) return;
  const Communicator& communicator = map_->communicator();
  std::vector<Triplet> triplets = gather_on_first(global_triplets(matrix), communicator);
  communicator.agree_on_errors([&] {
    if (communicator.rank() > 0) return;
    const Matrix whole = to_matrix(std::move(triplets), map_->global_size());
    factors_ = std::make_unique<EigenFactors>(whole, symmetric, is_scaled);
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
  EigenFactors factors(to_matrix(global_triplets(matrix), size), false, false);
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
