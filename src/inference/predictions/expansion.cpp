#include "inference/predictions/expansion.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/random.hpp"
#include "infem/errors.hpp"
#include "inference/lanczos_basis.hpp"
#include "inference/predictions/draws.hpp"
#include "inference/projection.hpp"

// In coordinates that make the Gaussian standard the Hessian is a matrix A, and the quadratic term has the mean
// tr(A) / 2 and the variance |A|² / 2. Both split exactly into a part on any subspace and a rest, so the directions
// need not have converged to eigenvectors, and a fixed number of actions will do.
namespace infem {
namespace {

constexpr std::uint64_t curvature_stream = 0x43757276;
/// Tight, since unconverged directions follow the errors of the actions, and should not depend on the hardware.
constexpr double curvature_tolerance = 1e-10;
constexpr double negligible_curvature = 1e-8;  // beside the quantity's standard deviation
constexpr int density_points = 101;

/// Of a form whose mean and standard deviation are only estimates.
Distribution distribution_of(const QuadraticForm& form, double mean_error, double std_error,
                             std::span<const double> levels, std::span<const double> thresholds) {
  const auto error_at = [&](double x) {
    return std::hypot(mean_error, std_error > 0 ? std_error * (x - form.mean()) / form.std() : 0);
  };
  Distribution result{{form.mean(), mean_error}, {form.std(), std_error}, {}, {}};
  for (const double level : levels) {
    const double x = form.quantile(level);
    result.quantiles.push_back({x, error_at(x)});
  }
  for (const double x : thresholds) result.exceedances.push_back({form.exceedance(x), form.density(x) * error_at(x)});
  return result;
}

void draw_density(const QuadraticForm& form, Forecast& forecast) {
  if (!(form.std() > 0)) return;
  const double low = form.quantile(0.001), high = form.quantile(0.999);
  for (int i = 0; i < density_points; ++i) {
    forecast.density_at.push_back(std::lerp(low, high, i / (density_points - 1.0)));
    forecast.density.push_back(form.density(forecast.density_at.back()));
  }
}

}  // namespace

/// Hessian actions and draws, counted.
class Expansion::Curvature {
 public:
  const Prior& gaussian;
  const Linearization& point;
  const std::function<void()>& after_actions;
  std::uint64_t key;
  int actions = 0, draws = 0;

  std::vector<Vector> apply(std::span<const Vector> directions) {
    actions += static_cast<int>(directions.size());
    std::vector<Vector> products = point.apply_misfit_hessian_each(directions, HessianKind::full, curvature_tolerance);
    after_actions();
    return products;
  }

  std::vector<Vector> draw(int count) {
    std::vector<std::uint64_t> keys(count);
    for (std::uint64_t& own : keys) own = random_key(key, draws++);
    return gaussian.sample_each(keys);
  }
};

Expansion::Expansion(const Prior& gaussian, double value, const Linearization& point, const ForecastOptions& options,
                     const std::function<void()>& after_actions)
    : value_(value),
      linear_std_(std::sqrt(std::abs(gaussian.variance(point.misfit_gradient())))),
      is_second_order_(options.order > 1),
      gradient_(point.misfit_gradient()) {
  if (!std::isfinite(linear_std_)) throw SolveError("its gradient is not finite");
  if (is_second_order_) {
    Curvature curvature{gaussian, point, after_actions, random_key(options.key, curvature_stream)};
    find_directions(curvature, options.rank);
    hessian_actions_ = curvature.actions;
  }
  double rest = linear_std_ * linear_std_;
  for (const QuadraticForm::Term& term : terms_) rest -= term.slope * term.slope;
  terms_.push_back({.slope = std::sqrt(std::max(0.0, rest))});
}

// With the gradient among the starts, the space also holds what skews the distribution most. The block's width is
// fixed, since the space would depend on it.
void Expansion::find_directions(Curvature& curvature, int rank) {
  std::vector<Vector> starts = curvature.apply(curvature.draw(1));
  const double size = std::sqrt(curvature.gaussian.variance(starts.front()));
  if (size <= negligible_curvature * linear_std_) return;
  if (linear_std_ > negligible_curvature * size) starts.insert(starts.begin(), gradient_);

  LanczosBasis basis(curvature.gaussian);
  basis.add_starts(std::move(starts), full_accuracy);
  while (!basis.is_invariant() && basis.expanded() < rank) {
    const std::size_t width = std::min<std::size_t>(basis.waiting().size(), rank - basis.expanded());
    basis.expand(curvature.apply(basis.waiting().first(width)), full_accuracy);
  }
  std::vector<RitzPair> pairs = basis.ritz_pairs();
  std::ranges::stable_sort(pairs, std::greater(), [](const RitzPair& pair) { return std::abs(pair.value); });
  basis.lock(pairs);
  const std::vector<Vector> directions = basis.release_vectors();
  duals_ = basis.release_precision_vectors();

  const std::vector<double> slopes = inner_products(directions, {&gradient_, 1});
  for (const RitzPair& pair : pairs) {
    const double magnitude = std::abs(pair.value);
    const bool has_converged = pair.residual <= 0.05 * magnitude && magnitude > negligible_curvature * size;
    if (has_converged && eigenvalues_.size() == terms_.size()) eigenvalues_.push_back(pair.value);
    terms_.push_back({slopes[terms_.size()], pair.value});
    omitted_variance_.value += pair.residual * pair.residual / 2;
  }
  if (std::ssize(directions) < gradient_.global_size()) estimate_omitted(curvature, directions, std::max(8, rank / 3));
}

void Expansion::estimate_omitted(Curvature& curvature, std::span<const Vector> directions, int probes) {
  constexpr int block = 4;
  const double negligible = negligible_curvature * std::max(linear_std_, std::abs(terms_.front().curvature));
  std::vector<double> means, variances;
  while (std::ssize(means) < probes) {
    std::vector<Vector> draws = curvature.draw(std::min(block, probes - static_cast<int>(means.size())));
    remove_components(draws, directions, duals_);
    const std::vector<Vector> products = curvature.apply(draws);
    for (std::size_t i = 0; i < draws.size(); ++i) means.push_back(dot(draws[i], products[i]) / 2);
    for (const double square : curvature.gaussian.variance_each(products)) variances.push_back(square / 2);
    if (std::ranges::max(variances) <= negligible * negligible) break;
  }
  omitted_mean_ = sample_mean(means);
  const Estimate variance = sample_mean(variances);
  omitted_variance_ = {omitted_variance_.value + variance.value, variance.error};
}

Forecast Expansion::forecast(std::span<const double> levels, std::span<const double> thresholds) const {
  Forecast result;
  result.at_mean = value_;
  const QuadraticForm::Term slope{.slope = linear_std_};
  const QuadraticForm linear(value_, {&slope, 1});
  result.first_order = distribution_of(linear, 0, 0, levels, thresholds);
  if (!is_second_order_) {
    draw_density(linear, result);
    return result;
  }
  // What is left out is a sum of many small squares, and so nearly Gaussian.
  std::vector<QuadraticForm::Term> terms = terms_;
  terms.push_back({.slope = std::sqrt(omitted_variance_.value)});
  const QuadraticForm quadratic(value_ + omitted_mean_.value, terms);
  const double std_error = omitted_variance_.error > 0 ? omitted_variance_.error / (2 * quadratic.std()) : 0;
  result.second_order = distribution_of(quadratic, omitted_mean_.error, std_error, levels, thresholds);
  result.eigenvalues = eigenvalues_;
  result.hessian_actions = hessian_actions_;
  draw_density(quadratic, result);
  return result;
}

std::vector<double> Expansion::control_at(std::span<const Vector> draws) const {
  std::vector<double> values = inner_products({&gradient_, 1}, draws);
  const std::vector<double> z = inner_products(duals_, draws);
  for (std::size_t i = 0; i < z.size(); ++i) {
    values[i % draws.size()] += terms_[i / draws.size()].curvature * z[i] * z[i] / 2;
  }
  for (double& value : values) value += value_;
  return values;
}

}  // namespace infem
