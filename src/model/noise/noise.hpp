#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/description.hpp"
#include "solvers/dense.hpp"

// The error of a reading is observed - predicted, or the logarithm of their ratio. Divided by noise_std and freed of
// their correlation, the errors are the standardized residuals z, which are independent. The misfit sums a loss of
// each.
namespace infem {

/// The negative logarithm of the density of z, less its value at 0.
struct Loss {
  enum class Kind : std::uint8_t { gaussian, student_t, huber };

  Kind kind = Kind::gaussian;
  double shape = 0;  ///< the degrees of freedom, or the threshold

  [[nodiscard]] double value(double z) const;
  /// The slope over z: the curvature of the even parabola that touches the loss at z from above. It is positive.
  [[nodiscard]] double weight(double z) const;
  [[nodiscard]] double curvature(double z) const;
  [[nodiscard]] double draw(std::uint64_t key) const;
};

/// Readings whose errors are correlated with each other, and with no others.
struct CovarianceBlock {
  static constexpr std::size_t max_size = 5000;

  std::vector<std::size_t> readings;  ///< counted within their set
  std::vector<double> matrix;
};

/// The errors of one set of readings, as the user describes them.
struct NoiseModel {
  Loss loss;
  bool is_multiplicative = false;
  double relative = 0;                      ///< No noise_std is below this share of its reading.
  std::vector<CovarianceBlock> covariance;  ///< It is added to the squares of noise_std.
  std::string origin;

  [[nodiscard]] bool is_plain() const {
    return loss.kind == Loss::Kind::gaussian && !is_multiplicative && covariance.empty();
  }
  /// Empty if it is plain.
  [[nodiscard]] std::string description() const;
};

/// The models of all sets, with the factors of their correlations. Vectors have an entry for each reading.
class Noise {
 public:
  struct Set {
    std::size_t first, count;
    std::shared_ptr<const NoiseModel> model;  ///< null for the plain one
  };

  /// Raises the `noise_std` of `readings` to all that the models say of each, and sets their `noise`. Throws InputError
  /// for a covariance that is not definite and for a reading that its model cannot explain.
  static void attach(Readings& readings, std::vector<Set> sets);

  [[nodiscard]] const Loss& loss(std::size_t reading) const;
  [[nodiscard]] bool is_multiplicative(std::size_t reading) const;
  [[nodiscard]] const std::string& origin(std::size_t reading) const;
  /// By L⁻¹, L⁻ᵀ and L, where L Lᵀ is the matrix of the correlations.
  void decorrelate(std::vector<double>& x) const { transform(x, &DenseCholesky::solve_factor); }
  void decorrelate_transpose(std::vector<double>& x) const { transform(x, &DenseCholesky::solve_transpose); }
  void correlate(std::vector<double>& x) const { transform(x, &DenseCholesky::times_factor); }

 private:
  struct Correlation {
    std::vector<std::size_t> readings;
    DenseCholesky factor;
  };

  [[nodiscard]] const NoiseModel& model_of(std::size_t reading) const;
  void add_correlation(const CovarianceBlock& block, const Set& set, Readings& readings);
  void transform(std::vector<double>& x,
                 std::vector<double> (DenseCholesky::*product)(const std::vector<double>&) const) const;

  std::vector<Set> sets_;
  std::vector<Correlation> correlations_;
};

/// NaN for a missing reading, and for a prediction that lacks the sign of a reading with multiplicative noise.
std::vector<double> standardized_residuals(const Readings& readings, std::span<const double> predicted);

/// The values of `exact` with errors drawn from its noise.
std::vector<double> draw_readings(const Readings& exact, std::uint64_t key);

}  // namespace infem
