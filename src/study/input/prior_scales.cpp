#include "study/input/prior_scales.hpp"

#include <cmath>
#include <numbers>

namespace infem {
namespace {

double smoothness(int dimension) { return 2 - dimension / 2.0; }

/// std times gamma, for an anisotropy of determinant 1 and kappa² = delta / gamma.
double unit_std(double kappa, int dimension) {
  const double nu = smoothness(dimension);
  return std::sqrt(std::tgamma(nu) / std::pow(4 * std::numbers::pi, dimension / 2.0)) / std::pow(kappa, nu);
}

double cofactor(const Matrix3& a, int row, int column) {
  const auto at = [&](int i, int j) { return a[(row + i) % 3][(column + j) % 3]; };
  return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
}

}  // namespace

std::optional<PriorScales> prior_scales(const PriorDescription& prior, int dimension) {
  if (prior.kind != PriorDescription::Kind::bilaplacian) return std::nullopt;
  Matrix3 a = prior.anisotropy;
  if (dimension == 2) a = {{{a[0][0], a[0][1], 0}, {a[1][0], a[1][1], 0}, {0, 0, 1}}};
  const double determinant = a[0][0] * cofactor(a, 0, 0) + a[0][1] * cofactor(a, 0, 1) + a[0][2] * cofactor(a, 0, 2);
  const double kappa = std::sqrt(prior.delta / prior.gamma);

  PriorScales scales;
  scales.std = unit_std(kappa, dimension) / prior.gamma / std::pow(determinant, 0.25);
  for (int axis = 0; axis < dimension; ++axis) {
    // The correlation over an offset r is a function of rᵀ anisotropy⁻¹ r.
    const double inverse_diagonal = cofactor(a, axis, axis) / determinant;
    scales.correlation_length[axis] = std::sqrt(8 * smoothness(dimension) / inverse_diagonal) / kappa;
  }
  return scales;
}

void set_prior_scales(PriorDescription& prior, const PriorScales& scales, int dimension) {
  const auto& lengths = scales.correlation_length;
  double mean_length = lengths[0];  // geometric, and exact if the lengths are equal
  for (int axis = 1; axis < dimension; ++axis) mean_length *= std::pow(lengths[axis] / lengths[0], 1.0 / dimension);
  const double kappa = std::sqrt(8 * smoothness(dimension)) / mean_length;

  prior.gamma = unit_std(kappa, dimension) / scales.std;
  prior.delta = prior.gamma * kappa * kappa;
  prior.anisotropy = PriorDescription().anisotropy;
  for (int axis = 0; axis < dimension; ++axis) prior.anisotropy[axis][axis] = std::pow(lengths[axis] / mean_length, 2);
}

}  // namespace infem
