#include "inference/posterior/gaussian_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "infem/errors.hpp"
#include "inference/posterior/gaussian.hpp"

namespace infem {
namespace {

/// Of the generalised Pareto distribution that fits these ascending, positive excesses over a threshold, by the
/// empirical Bayes estimate of Zhang and Stephens (2009).
double pareto_shape(const std::vector<double>& excesses) {
  const auto count = static_cast<double>(excesses.size());
  const auto shape_at = [&](double theta) {
    double sum = 0;
    for (const double excess : excesses) sum += std::log1p(-theta * excess);
    return sum / count;
  };
  const int candidates = 30 + static_cast<int>(std::sqrt(count));
  const double quartile = excesses[(excesses.size() + 2) / 4 - 1];
  std::vector<double> thetas, likelihoods;
  for (int j = 0; j < candidates; ++j) {
    const double theta = 1 / excesses.back() + (1 - std::sqrt(candidates / (j + 0.5))) / (3 * quartile);
    const double shape = shape_at(theta), likelihood = count * (std::log(-theta / shape) - shape - 1);
    if (!std::isfinite(likelihood)) continue;
    thetas.push_back(theta);
    likelihoods.push_back(likelihood);
  }
  if (likelihoods.empty()) return NAN;
  const double best = std::ranges::max(likelihoods);
  double total = 0, weighted = 0;
  for (std::size_t j = 0; j < thetas.size(); ++j) {
    total += std::exp(likelihoods[j] - best);
    weighted += std::exp(likelihoods[j] - best) * thetas[j];
  }
  // A short tail gives a noisy shape, so it counts as if ten more weights had said 0.5, as in Pareto smoothing.
  return (count * shape_at(weighted / total) + 5) / (count + 10);
}

/// `weights` ascend to 1.
double tail_shape(const std::vector<double>& weights) {
  const auto count = static_cast<double>(weights.size());
  const auto tail = static_cast<std::size_t>(std::ceil(std::min(count / 5, 3 * std::sqrt(count))));
  const double threshold = weights[weights.size() - tail - 1];
  std::vector<double> excesses;
  for (const double weight : std::span(weights).last(tail)) excesses.push_back(std::max(weight - threshold, 1e-250));
  return pareto_shape(excesses);
}

void report_verdict(const GaussianCheck& check, const Eigenpairs& pairs, Reporter& reporter) {
  if (check.verdict == GaussianCheck::Verdict::good) return;
  std::string evidence = fmt::format("weighed by the true posterior, {} of its draws are worth {:.3g}", check.samples,
                                     check.effective_samples);
  if (std::isfinite(check.pareto_k)) evidence += fmt::format(" (Pareto k {:.2g})", check.pareto_k);
  if (check.failed > 0) evidence += fmt::format(", and at {} the PDE could not be solved", check.failed);
  if (check.verdict == GaussianCheck::Verdict::rough) {
    return reporter.note("the Laplace posterior is only a rough likeness of the true one: " + evidence);
  }
  reporter.warning(fmt::format(
      "the Laplace posterior is not close to the true one: {}. Its standard deviations and intervals may mislead; "
      "{}go by Markov chains, from [mcmc]",
      evidence, pairs.largest_omitted > 0.1 ? "the eigenvalues left out may be the cause, so keep more, or " : ""));
}

}  // namespace

GaussianCheck judge_weights(std::vector<double> log_weights) {
  GaussianCheck check;
  std::vector<double> weights = check.log_weights = std::move(log_weights);
  check.samples = static_cast<int>(weights.size());
  check.failed = static_cast<int>(std::erase_if(weights, [](double value) { return !std::isfinite(value); }));
  check.verdict = GaussianCheck::Verdict::poor;
  if (weights.empty()) return check;
  check.log_weight_std = sample_mean(weights).error * std::sqrt(static_cast<double>(weights.size()));

  std::ranges::sort(weights);
  const double largest = weights.back();
  double sum = 0, squares = 0;
  for (double& weight : weights) {
    weight = std::exp(weight - largest);
    sum += weight;
    squares += weight * weight;
  }
  check.effective_samples = sum * sum / squares;
  // Weights that hardly differ have only the tail of the solves' errors.
  constexpr std::size_t fewest_with_a_tail = 25;
  if (check.log_weight_std > 1e-3 && weights.size() >= fewest_with_a_tail) {
    check.pareto_k = tail_shape(weights);
  }
  const double share = check.effective_samples / check.samples;
  if (share >= 0.1 && !(check.pareto_k > 0.7)) check.verdict = GaussianCheck::Verdict::rough;
  if (share >= 0.5) {
    check.verdict = check.failed == 0 ? GaussianCheck::Verdict::good : GaussianCheck::Verdict::rough;
  }
  return check;
}

// The weight is how far the cost falls short of its quadratic model. The prior's own quadratic term cancels in that.
GaussianCheck check_gaussian(const LaplacePosterior& posterior, const SampledFunction& misfit,
                             const GaussianCheckOptions& options, Checkpoints& checkpoints, Reporter& reporter) {
  const double misfit_at_mean = misfit.evaluate({&posterior.mean(), 1}).front();
  if (!std::isfinite(misfit_at_mean)) throw SolveError("the check of the Gaussian found no solution at the MAP point");
  const Eigenpairs& pairs = posterior.eigenpairs();
  Vector prior_slope = posterior.mean();
  prior_slope.add(-1, posterior.prior().mean());
  prior_slope = posterior.prior().apply_precision(prior_slope);

  std::vector<double> log_weights;
  const auto add_modelled_misfits = [&](std::span<const Vector> draws) {
    std::vector<double> modelled = inner_products({&prior_slope, 1}, draws);
    for (double& value : modelled) value = misfit_at_mean - value;
    const std::vector<double> components = inner_products(pairs.precision_vectors, draws);
    for (std::size_t i = 0; i < components.size(); ++i) {
      modelled[i % draws.size()] += pairs.values[i / draws.size()] * components[i] * components[i] / 2;
    }
    std::ranges::copy(modelled, std::back_inserter(log_weights));
  };
  const std::string name = "importance weights";
  const std::vector<double> misfits =
      DrawnSeries({name}, checkpoints, reporter)
          .evaluate(PosteriorGaussian(posterior), misfit, {name, options.samples, options.key, add_modelled_misfits});
  for (std::size_t i = 0; i < misfits.size(); ++i) log_weights[i] -= misfits[i];
  GaussianCheck check = judge_weights(std::move(log_weights));
  report_verdict(check, pairs, reporter);
  return check;
}

}  // namespace infem
