#pragma once

#include <complex>
#include <span>
#include <vector>

namespace infem {

/// The distribution of a constant plus terms slope z + curvature z² / 2, each in a standard normal z of its own. Its
/// chances are good to about 1e-6, except within a hundredth of `std` of a point where the density is infinite.
class QuadraticForm {
 public:
  struct Term {
    double slope = 0, curvature = 0;
    double copies = 1;  ///< need not be whole
  };

  QuadraticForm(double constant, std::span<const Term> terms);

  [[nodiscard]] double mean() const { return mean_; }
  [[nodiscard]] double std() const { return std_; }
  /// The chance of a value above x.
  [[nodiscard]] double exceedance(double x) const;
  [[nodiscard]] double density(double x) const;
  [[nodiscard]] double quantile(double level) const;

 private:
  /// The sum over the frequencies t of the characteristic function times exp(-i t x), and over t if it `integrates`.
  [[nodiscard]] std::complex<double> fourier_sum(double standardized, bool integrates) const;

  double mean_, std_ = 0;
  std::vector<std::complex<double>> characteristic_;  // of the standardised variable
};

/// The x that a standard normal variable stays below with this chance.
[[nodiscard]] double normal_quantile(double level);

}  // namespace infem
