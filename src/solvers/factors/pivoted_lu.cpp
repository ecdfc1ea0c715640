#include "solvers/factors/pivoted_lu.hpp"

#include <Eigen/SparseLU>
#include <algorithm>

#include "infem/errors.hpp"

namespace infem {
namespace {

using Matrix = Eigen::SparseMatrix<double>;

struct ColamdUnlessSet {
  void operator()(const Matrix& matrix, Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int>& places) const {
    if (places.size() == 0) Eigen::COLAMDOrdering<int>()(matrix, places);
  }
};

class PivotedLu final : public SparseFactors, public Eigen::SparseLU<Matrix, ColamdUnlessSet> {
 public:
  PivotedLu(const Matrix& matrix, std::span<const std::int32_t> places, double threshold) {
    m_perm_c.resize(std::ssize(places));
    std::ranges::copy(places, m_perm_c.indices().data());
    setPivotThreshold(threshold);
    compute(matrix);
    if (info() != Eigen::Success) throw SolveError("the operator is singular");
  }

  void solve(std::vector<double>& values, bool transposed) override {
    Eigen::Map<Eigen::VectorXd> x(values.data(), std::ssize(values));
    const Eigen::VectorXd b = x;
    if (transposed) {
      x = transpose().solve(b);
    } else {
      x = SparseLU::solve(b);
    }
  }
};

}  // namespace

std::unique_ptr<SparseFactors> pivoted_lu(const Sparsity& sparsity, std::span<const double> values,
                                          std::span<const std::int32_t> places, double threshold) {
  // The copy into columns sorts them.
  const Matrix matrix = Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>>(
      sparsity.size(), sparsity.size(), std::ssize(values), sparsity.offsets.data(), sparsity.columns.data(),
      values.data());
  return std::make_unique<PivotedLu>(matrix, places, threshold);
}

}  // namespace infem
