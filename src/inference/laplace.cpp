#include "inference/laplace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "inference/projection.hpp"

// Every variance here is that of the prior's part R-orthogonal to the eigenvectors, which the data leave alone, plus
// one term for each eigenvector. Nothing is subtracted from an estimate, so nothing can turn negative.
namespace infem {
namespace {

constexpr std::string_view variance_task = "variance field";
constexpr std::uint64_t sample_stream = 0x56617269;

/// The variances of each unknown that lie along the eigenvectors.
VarianceFields eigenvector_variances(const Eigenpairs& pairs, const std::shared_ptr<const Layout>& layout) {
  VarianceFields fields{.prior = Vector(layout), .posterior = Vector(layout)};
  for (std::size_t i = 0; i < pairs.values.size(); ++i) {
    fields.prior.multiply_entries(1, pairs.vectors[i], pairs.vectors[i], 1);
    fields.posterior.multiply_entries(1 / (1 + pairs.values[i]), pairs.vectors[i], pairs.vectors[i], 1);
  }
  return fields;
}

/// The diagonal of R⁻¹ less `explained`. Each entry costs a solve, so passing through the host costs nothing.
Vector exact_remainder(const Prior& prior, const Vector& explained, Reporter& reporter) {
  const std::shared_ptr<const Layout>& layout = explained.layout();
  const std::int64_t dofs = explained.global_size();
  std::vector<double> remainder = explained.to_host(), unit(remainder.size());
  for (std::int64_t unknown = 0; unknown < dofs; ++unknown) {
    reporter.progress(variance_task, unknown, dofs);
    const std::int64_t local = unknown - layout->map().first();
    const bool owned = local >= 0 && local < std::ssize(unit);
    if (owned) unit[local] = 1;
    const double variance = prior.variance(Vector::from_host(layout, unit));
    if (!owned) continue;
    unit[local] = 0;
    remainder[local] = std::max(0.0, variance - remainder[local]);
  }
  reporter.progress(variance_task, dofs, dofs);
  return Vector::from_host(layout, remainder);
}

Vector sampled_remainder(const Prior& prior, const Eigenpairs& pairs, const VarianceFieldOptions& options,
                         Reporter& reporter) {
  constexpr int batch_size = 8;  // draws that share one pass over the eigenvectors
  Vector remainder(prior.mean().layout());
  for (int done = 0; done < options.samples;) {
    std::vector<Vector> draws;
    for (; std::ssize(draws) < batch_size && done < options.samples; ++done) {
      reporter.progress(variance_task, done, options.samples);
      draws.push_back(prior.sample(random_key(random_key(options.seed, sample_stream), done)));
    }
    remove_components(draws, pairs.vectors, pairs.precision_vectors);
    for (const Vector& draw : draws) remainder.multiply_entries(1.0 / options.samples, draw, draw, 1);
  }
  reporter.progress(variance_task, options.samples, options.samples);
  return remainder;
}

}  // namespace

LaplacePosterior::LaplacePosterior(const Prior& prior, Vector mean, Eigenpairs eigenpairs, Reporter& reporter)
    : prior_(&prior), mean_(std::move(mean)), eigenpairs_(std::move(eigenpairs)) {
  const std::vector<double>& values = eigenpairs_.values;
  const double smallest = std::min(eigenpairs_.smallest_seen, values.empty() ? 0 : values.back());
  if (!(smallest > -1)) {
    throw SolveError(fmt::format(
        "the point is not a minimum of the cost, so it has no Laplace posterior: the misfit's Hessian has an "
        "eigenvalue "
        "of {:.4g} or less there, and all must be above -1; set laplace.hessian = \"gauss-newton\", or lower "
        "map.rel_tolerance",
        smallest));
  }
  if (eigenpairs_.largest_omitted > 1) {
    reporter.warning(fmt::format(
        "the data inform more directions than the {} kept: the next eigenvalue is about {:.3g}, so the posterior "
        "variances are too large; raise laplace.rank, or leave it out and set laplace.threshold below 1",
        values.size(), eigenpairs_.largest_omitted));
  }
}

Vector LaplacePosterior::sample(std::uint64_t key) const {
  Vector draw = prior_->sample(key);
  std::vector<double> weights = inner_products(eigenpairs_.precision_vectors, {&draw, 1});
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] *= 1 / std::sqrt(1 + eigenpairs_.values[i]) - 1;
  add_combinations({&draw, 1}, eigenpairs_.vectors, weights);
  draw.add(1, mean_);
  return draw;
}

Variances LaplacePosterior::variances(const Vector& b) const {
  Vector remainder = b;
  const std::vector<double> components =
      remove_components({&remainder, 1}, eigenpairs_.precision_vectors, eigenpairs_.vectors);
  Variances result{.prior = prior_->variance(b), .posterior = std::max(0.0, prior_->variance(remainder))};
  for (std::size_t i = 0; i < components.size(); ++i) {
    result.posterior += components[i] * components[i] / (1 + eigenpairs_.values[i]);
  }
  return result;
}

VarianceFields LaplacePosterior::variance_fields(const VarianceFieldOptions& options, Reporter& reporter) const {
  const bool exact = mean_.global_size() <= options.exact_up_to;
  if (!exact && options.samples < 2) {
    throw InputError(fmt::format("a variance field needs at least 2 samples, not {}", options.samples));
  }
  VarianceFields fields = eigenvector_variances(eigenpairs_, mean_.layout());
  const Vector remainder = exact ? exact_remainder(*prior_, fields.prior, reporter)
                                 : sampled_remainder(*prior_, eigenpairs_, options, reporter);
  fields.prior.add(1, remainder);
  fields.posterior.add(1, remainder);
  if (!exact) {
    fields.samples = options.samples;
    fields.relative_error = 1 / std::sqrt(2.0 * options.samples);
  }
  return fields;
}

}  // namespace infem
