#include "study/input/prior_scales.hpp"

#include <cmath>
#include <numbers>

namespace infem {
namespace {

double smoothness(int dimension) { return 2 - dimension / 2.0; }

/// std times gamma times kappa^nu, for an anisotropy of determinant 1 and kappa² = delta / gamma.
double unit_std(int dimension) {
  return std::sqrt(std::tgamma(smoothness(dimension)) / std::pow(4 * std::numbers::pi, dimension / 2.0));
}

double cofactor(const Matrix3& a, int row, int column) {
  const auto at = [&](int i, int j) { return a[(row + i) % 3][(column + j) % 3]; };
  return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
}

}  // namespace

std::optional<PriorCoefficients> constant_coefficients(const PriorDescription& prior) {
  using Kind = PriorDescription::Kind;
  if (prior.kind != Kind::bilaplacian && prior.kind != Kind::laplacian) return std::nullopt;
  if (!prior.gamma.number() || !prior.delta.number()) return std::nullopt;
  PriorCoefficients numbers{*prior.gamma.number(), *prior.delta.number()};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      if (!prior.anisotropy[i][j].number()) return std::nullopt;
      numbers.anisotropy[i][j] = *prior.anisotropy[i][j].number();
    }
  }
  return numbers;
}

std::optional<PriorScales> prior_scales(const PriorDescription& prior, int dimension) {
  const std::optional<PriorCoefficients> numbers = constant_coefficients(prior);
  if (prior.kind != PriorDescription::Kind::bilaplacian || !numbers) return std::nullopt;
  Matrix3 a = numbers->anisotropy;
  if (dimension < 3) a = {{{a[0][0], a[0][1], 0}, {a[1][0], a[1][1], 0}, {0, 0, 1}}};
  const double determinant = a[0][0] * cofactor(a, 0, 0) + a[0][1] * cofactor(a, 0, 1) + a[0][2] * cofactor(a, 0, 2);
  const double kappa = std::sqrt(numbers->delta / numbers->gamma);
  PriorScales scales;
  scales.std =
      unit_std(dimension) / std::pow(kappa, smoothness(dimension)) / numbers->gamma / std::pow(determinant, 0.25);
  for (int axis = 0; axis < dimension; ++axis) {
    // The correlation over an offset r is a function of rᵀ anisotropy⁻¹ r.
    const double inverse_diagonal = cofactor(a, axis, axis) / determinant;
    scales.correlation_length[axis] = std::sqrt(8 * smoothness(dimension) / inverse_diagonal) / kappa;
  }
  return scales;
}

void set_prior_scales(PriorDescription& prior, const form::Expr& std, const std::array<form::Expr, 3>& lengths,
                      int dimension) {
  const auto ratio = [](const form::Expr& a, const form::Expr& b) { return a == b ? form::Expr(1) : a / b; };
  form::Expr mean_length = lengths[0];  // geometric, and exact if the lengths are equal
  for (int axis = 1; axis < dimension; ++axis) {
    mean_length = mean_length * pow(ratio(lengths[axis], lengths[0]), 1.0 / dimension);
  }
  const form::Expr kappa = std::sqrt(8 * smoothness(dimension)) / mean_length;
  prior.gamma = unit_std(dimension) / pow(kappa, smoothness(dimension)) / std;
  prior.delta = prior.gamma * kappa * kappa;
  prior.anisotropy = PriorDescription().anisotropy;
  for (int axis = 0; axis < dimension; ++axis) prior.anisotropy[axis][axis] = pow(ratio(lengths[axis], mean_length), 2);
}

}  // namespace infem
