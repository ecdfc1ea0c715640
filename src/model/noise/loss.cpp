#include <cmath>
#include <numbers>

#include "base/random.hpp"
#include "model/noise/noise.hpp"

namespace infem {
namespace {

/// By Bailey's polar method.
double draw_student_t(double degrees, std::uint64_t key) {
  const double radius = std::sqrt(degrees * std::expm1(-2 / degrees * std::log(random_uniform(key, 0))));
  return radius * std::cos(2 * std::numbers::pi * random_uniform(key, 1));
}

/// The density is a normal one up to the threshold, and exponential beyond.
double draw_huber(double threshold, std::uint64_t key) {
  const double tails = 2 * std::exp(-threshold * threshold / 2) / threshold;
  const double core = std::sqrt(2 * std::numbers::pi) * std::erf(threshold / std::numbers::sqrt2);
  if (random_uniform(key, 0) * (core + tails) < tails) {
    return std::copysign(threshold - std::log(random_uniform(key, 1)) / threshold, random_uniform(key, 2) - 0.5);
  }
  for (std::uint64_t attempt = 2;; ++attempt) {
    if (const double z = random_normal(key, attempt); std::abs(z) <= threshold) return z;
  }
}

}  // namespace

double Loss::value(double z) const {
  if (kind == Kind::student_t) return (shape + 1) / 2 * std::log1p(z * z / shape);
  return kind == Kind::huber && std::abs(z) > shape ? shape * (std::abs(z) - shape / 2) : z * z / 2;
}

double Loss::weight(double z) const {
  if (kind == Kind::student_t) return (shape + 1) / (shape + z * z);
  return kind == Kind::huber && std::abs(z) > shape ? shape / std::abs(z) : 1;
}

double Loss::curvature(double z) const {
  if (kind == Kind::student_t) return weight(z) * (shape - z * z) / (shape + z * z);
  return kind == Kind::huber && std::abs(z) > shape ? 0 : 1;
}

double Loss::draw(std::uint64_t key) const {
  if (kind == Kind::student_t) return draw_student_t(shape, key);
  return kind == Kind::huber ? draw_huber(shape, key) : random_normal(key, 0);
}

}  // namespace infem
