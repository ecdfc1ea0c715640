#include "solvers/dense.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace infem {
namespace {

auto as_square(const std::vector<double>& entries, std::size_t size) {
  const auto rows = static_cast<Eigen::Index>(size);
  return Eigen::Map<const Eigen::MatrixXd>(entries.data(), rows, rows);
}

auto as_column(const std::vector<double>& x) { return Eigen::Map<const Eigen::VectorXd>(x.data(), std::ssize(x)); }

std::vector<double> as_list(const Eigen::VectorXd& x) { return {x.begin(), x.end()}; }

}  // namespace

std::optional<DenseCholesky> DenseCholesky::of(std::vector<double> matrix, std::size_t size) {
  const auto rows = static_cast<Eigen::Index>(size);
  Eigen::Map<Eigen::MatrixXd> in_place(matrix.data(), rows, rows);
  const Eigen::ArrayXd diagonal = in_place.diagonal();
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factors(in_place);
  if (factors.info() != Eigen::Success || !(in_place.diagonal().array().square() > 1e-11 * diagonal).all()) {
    return std::nullopt;
  }
  return DenseCholesky(std::move(matrix));
}

std::vector<double> DenseCholesky::solve(std::vector<double> x) const {
  const auto factor = as_square(factor_, x.size());
  Eigen::Map<Eigen::VectorXd> in_place(x.data(), std::ssize(x));
  factor.triangularView<Eigen::Lower>().solveInPlace(in_place);
  factor.transpose().triangularView<Eigen::Upper>().solveInPlace(in_place);
  return x;
}

std::vector<double> DenseCholesky::solve_factor(const std::vector<double>& x) const {
  return as_list(as_square(factor_, x.size()).triangularView<Eigen::Lower>().solve(as_column(x)));
}

std::vector<double> DenseCholesky::solve_transpose(const std::vector<double>& x) const {
  return as_list(as_square(factor_, x.size()).transpose().triangularView<Eigen::Upper>().solve(as_column(x)));
}

std::vector<double> DenseCholesky::times_factor(const std::vector<double>& x) const {
  return as_list(as_square(factor_, x.size()).triangularView<Eigen::Lower>() * as_column(x));
}

std::vector<double> DenseCholesky::times_transpose(const std::vector<double>& x) const {
  return as_list(as_square(factor_, x.size()).transpose().triangularView<Eigen::Upper>() * as_column(x));
}

std::vector<double> lowest_eigenvector(const std::vector<double>& matrix, std::size_t size) {
  return as_list(Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(as_square(matrix, size)).eigenvectors().col(0));
}

}  // namespace infem
