#include "inference/predictions/quadratic_form.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

// The characteristic function is known in closed form, and is inverted by Gil-Pelaez's formula with the midpoint rule.
namespace infem {
namespace {

/// In standard deviations. The longest tail, that of one square, has a chance of 1e-8 beyond it.
constexpr double tail_reach = 24;
/// The rule then confuses only values that are twice the reach apart.
constexpr double frequency_step = std::numbers::pi / tail_reach;
constexpr int most_frequencies = 8192;

/// Where `is_below` stops being true, between -reach and reach.
double bisect(double reach, const std::function<bool(double)>& is_below) {
  double low = -reach, high = reach;
  for (int halving = 0; halving < 52; ++halving) {
    const double middle = (low + high) / 2;
    (is_below(middle) ? low : high) = middle;
  }
  return (low + high) / 2;
}

}  // namespace

QuadraticForm::QuadraticForm(double constant, std::span<const Term> terms) : mean_(constant) {
  for (const auto& [slope, curvature, copies] : terms) {
    mean_ += copies * curvature / 2;
    std_ = std::hypot(std_, std::sqrt(copies) * std::hypot(slope, curvature / std::numbers::sqrt2));
  }
  for (int k = 0; std_ > 0 && k < most_frequencies; ++k) {
    const double t = (k + 0.5) * frequency_step / std_;
    // Few squares make it fall slowly. A smooth cut keeps the ripples near the density's peak.
    double log_size = -30 * std::pow((k + 0.5) / most_frequencies, 6), phase = 0;
    for (const auto& [slope, curvature, copies] : terms) {
      const double bend = curvature * t, damping = slope * t * slope * t / (2 * (1 + bend * bend));
      log_size -= copies * (std::log1p(bend * bend) / 4 + damping);
      phase += copies * ((std::atan(bend) - bend) / 2 - damping * bend);
    }
    if (log_size < -36) break;
    characteristic_.push_back(std::polar(std::exp(log_size), phase));
  }
}

std::complex<double> QuadraticForm::fourier_sum(double standardized, bool integrates) const {
  const double angle = -frequency_step * standardized, cosine = std::cos(angle), sine = std::sin(angle);
  double real = 0, imaginary = 0;
  for (std::size_t k = characteristic_.size(); k-- > 0;) {
    const double weight = integrates ? 1 / (static_cast<double>(k) + 0.5) : frequency_step;
    const double turned = real * cosine - imaginary * sine;
    imaginary = real * sine + imaginary * cosine + weight * characteristic_[k].imag();
    real = turned + weight * characteristic_[k].real();
  }
  return std::complex(real, imaginary) * std::polar(std::numbers::inv_pi, angle / 2);
}

double QuadraticForm::exceedance(double x) const {
  if (std::abs(x - mean_) >= tail_reach * std_) return x < mean_ ? 1 : 0;
  return std::clamp(0.5 + fourier_sum((x - mean_) / std_, true).imag(), 0.0, 1.0);
}

double QuadraticForm::density(double x) const {
  if (std::abs(x - mean_) >= tail_reach * std_) return 0;
  return std::max(0.0, fourier_sum((x - mean_) / std_, false).real() / std_);
}

double QuadraticForm::quantile(double level) const {
  return mean_ + std_ * bisect(tail_reach, [&](double x) { return 0.5 - fourier_sum(x, true).imag() < level; });
}

double normal_quantile(double level) {
  return bisect(10, [&](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2 < level; });
}

}  // namespace infem
