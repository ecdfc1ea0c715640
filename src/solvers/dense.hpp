#pragma once

#include <optional>
#include <vector>

// Small dense symmetric matrices on the host, stored whole.
namespace infem {

/// A = L Lᵀ
class DenseCholesky {
 public:
  /// Empty unless the matrix is positive definite by more than round-off.
  static std::optional<DenseCholesky> of(std::vector<double> matrix, std::size_t size);

  /// A⁻¹ x
  [[nodiscard]] std::vector<double> solve(std::vector<double> x) const;
  /// L⁻¹ x and L⁻ᵀ x
  [[nodiscard]] std::vector<double> solve_factor(const std::vector<double>& x) const;
  [[nodiscard]] std::vector<double> solve_transpose(const std::vector<double>& x) const;
  /// L x
  [[nodiscard]] std::vector<double> times_factor(const std::vector<double>& x) const;
  /// Lᵀ x
  [[nodiscard]] std::vector<double> times_transpose(const std::vector<double>& x) const;

 private:
  explicit DenseCholesky(std::vector<double> factor) : factor_(std::move(factor)) {}

  std::vector<double> factor_;
};

/// The unit eigenvector of the smallest eigenvalue.
std::vector<double> lowest_eigenvector(const std::vector<double>& matrix, std::size_t size);

}  // namespace infem
