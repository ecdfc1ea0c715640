#include "study/input/prior_scales.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "base/random.hpp"

namespace infem {
namespace {

using doctest::Approx;
using std::numbers::pi;

/// The covariance at an offset in the plane: the integral of cos(k·offset) / (gamma kᵀ anisotropy k + delta)² over
/// the wave vectors k, by (2 pi)².
double covariance_2d(const PriorDescription& description, double x, double y) {
  const PriorCoefficients prior = constant_coefficients(description).value();
  const Matrix3& a = prior.anisotropy;
  const double step = 0.5;
  double sum = 0;
  for (int i = -600; i <= 600; ++i) {
    for (int j = -600; j <= 600; ++j) {
      const double symbol =
          prior.gamma * step * step * (a[0][0] * i * i + 2 * a[0][1] * i * j + a[1][1] * j * j) + prior.delta;
      sum += std::cos(step * (i * x + j * y)) / (symbol * symbol);
    }
  }
  return sum * step * step / (4 * pi * pi);
}

TEST_CASE("the scales of a rotated anisotropic prior are those of its spectrum") {
  PriorDescription prior;
  prior.gamma = 0.3;
  prior.delta = 4;
  prior.anisotropy = {{{2, 0.7, 0}, {0.7, 0.8, 0}, {0, 0, 1}}};
  const PriorScales scales = prior_scales(prior, 2).value();
  const double variance = covariance_2d(prior, 0, 0);
  CHECK(scales.std / std::sqrt(variance) == Approx(1).epsilon(1e-4));
  const double matern_at_length = std::sqrt(8.0) * std::cyl_bessel_k(1.0, std::sqrt(8.0));
  CHECK(covariance_2d(prior, scales.correlation_length[0], 0) / variance == Approx(matern_at_length).epsilon(1e-4));
  CHECK(covariance_2d(prior, 0, scales.correlation_length[1]) / variance == Approx(matern_at_length).epsilon(1e-4));
}

TEST_CASE("in 3D the covariance is exp(-kappa r) / (8 pi kappa gamma²)") {
  PriorDescription prior;
  prior.gamma = 0.5;
  prior.delta = 8;  // kappa = 4
  const PriorScales scales = prior_scales(prior, 3).value();
  CHECK(scales.std * scales.std == Approx(1 / (8 * pi)).epsilon(1e-14));
  for (const double length : scales.correlation_length) CHECK(length == Approx(0.5).epsilon(1e-14));

  prior.kind = PriorDescription::Kind::laplacian;
  CHECK_FALSE(prior_scales(prior, 3));
}

TEST_CASE("scales from millimetres to kilometres survive the way to coefficients and back") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const int dimension = 2 + static_cast<int>(seed % 2);
    const auto draw = [&](int i) { return std::pow(10, 8 * random_uniform(seed, i) - 3); };
    const PriorScales asked{draw(3), {draw(0), draw(1), draw(2)}};
    PriorDescription prior;
    const auto [x, y, z] = asked.correlation_length;
    set_prior_scales(prior, asked.std, {x, y, z}, dimension);
    const Matrix3 a = constant_coefficients(prior).value().anisotropy;
    CHECK(a[0][0] * a[1][1] * a[2][2] == Approx(1).epsilon(1e-13));
    const PriorScales found = prior_scales(prior, dimension).value();
    CHECK(found.std / asked.std == Approx(1).epsilon(1e-13));
    for (int axis = 0; axis < dimension; ++axis) {
      CHECK(found.correlation_length[axis] / asked.correlation_length[axis] == Approx(1).epsilon(1e-13));
    }
  }
}

}  // namespace
}  // namespace infem
