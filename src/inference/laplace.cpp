#include "inference/laplace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <utility>
#include <vector>

#include "base/random.hpp"
#include "infem/errors.hpp"
#include "inference/optimisers/feasible_set.hpp"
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

/// Calls `work(first, count)` for consecutive blocks of `total` items, of a size that suits the prior.
void in_blocks(const Prior& prior, std::size_t total, std::string_view task, Reporter& reporter,
               const std::function<void(std::size_t, std::size_t)>& work) {
  constexpr std::size_t least = 8;  // items that share one pass over the eigenvectors
  const std::size_t width = prior.block_width(), size = (least + width - 1) / width * width;
  const auto report = [&](std::size_t done) {
    reporter.progress(task, static_cast<std::int64_t>(done), static_cast<std::int64_t>(total));
  };
  for (std::size_t first = 0; first < total; first += size) {
    report(first);
    work(first, std::min(size, total - first));
  }
  if (total > 0) report(total);
}

/// The diagonal of R⁻¹ less `explained`. Each entry costs a solve, so passing through the host costs nothing.
Vector exact_remainder(const Prior& prior, const Vector& explained, Reporter& reporter) {
  const std::shared_ptr<const Layout>& layout = explained.layout();
  std::vector<double> remainder = explained.to_host();
  const auto first_owned = static_cast<std::size_t>(layout->map().first());
  const auto is_owned = [&](std::size_t unknown) {
    return unknown >= first_owned && unknown < first_owned + remainder.size();
  };
  in_blocks(prior, explained.global_size(), variance_task, reporter, [&](std::size_t first, std::size_t count) {
    std::vector<Vector> units;
    for (std::size_t unknown = first; unknown < first + count; ++unknown) {
      std::vector<double> unit(remainder.size(), 0.0);
      if (is_owned(unknown)) unit[unknown - first_owned] = 1;
      units.push_back(Vector::from_host(layout, unit));
    }
    const std::vector<double> variances = prior.variance_each(units);
    for (std::size_t i = 0; i < count; ++i) {
      if (!is_owned(first + i)) continue;
      double& entry = remainder[first + i - first_owned];
      entry = std::max(0.0, variances[i] - entry);
    }
  });
  return Vector::from_host(layout, remainder);
}

Vector sampled_remainder(const LaplacePosterior& posterior, const VarianceFieldOptions& options, Reporter& reporter) {
  Vector remainder(posterior.mean().layout());
  VarianceFieldOptions summing = options;
  summing.on_sample = [&](const Vector& draw) {
    remainder.multiply_entries(1.0 / options.samples, draw, draw, 1);
    if (options.on_sample) options.on_sample(draw);
  };
  posterior.sample_remainder(summing, reporter);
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
  if (const Bounds* bounds = prior.bounds()) {
    const std::int64_t active = held_count(FeasibleSet(*bounds).touched_by(mean_), mean_.layout()->communicator());
    reporter.warning(fmt::format(
        "the Laplace posterior ignores the bounds, so its samples and intervals may cross them{}; [mcmc] keeps to them",
        active == 0 ? "" : fmt::format(", and it is no guide near the {} unknowns that lie on one", active)));
  }
  if (eigenpairs_.largest_omitted > 1) {
    reporter.warning(fmt::format(
        "the data inform more directions than the {} kept: the next eigenvalue is about {:.3g}, so the posterior "
        "variances are too large; raise laplace.rank, or leave it out and set laplace.threshold below 1",
        values.size(), eigenpairs_.largest_omitted));
  }
}

std::vector<Vector> LaplacePosterior::samples(std::span<const std::uint64_t> keys, Reporter& reporter) const {
  std::vector<Vector> all;
  in_blocks(*prior_, keys.size(), "posterior samples", reporter, [&](std::size_t first, std::size_t count) {
    std::vector<Vector> draws = prior_->sample_each(keys.subspan(first, count));
    std::vector<double> weights = inner_products(eigenpairs_.precision_vectors, draws);
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] *= 1 / std::sqrt(1 + eigenpairs_.values[i / count]) - 1;
    add_combinations(draws, eigenpairs_.vectors, weights);
    for (Vector& draw : draws) draw.add(1, mean_);
    std::ranges::move(draws, std::back_inserter(all));
  });
  return all;
}

std::vector<Vector> LaplacePosterior::apply_covariance(std::span<const Vector> vectors) const {
  std::vector<Vector> products = prior_->apply_covariance_each(vectors, full_accuracy);
  if (eigenpairs_.values.empty()) return products;
  std::vector<double> weights = inner_products(eigenpairs_.vectors, vectors);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double value = eigenpairs_.values[i / vectors.size()];
    weights[i] *= -value / (1 + value);
  }
  add_combinations(products, eigenpairs_.vectors, weights);
  return products;
}

std::vector<Variances> LaplacePosterior::variances(std::span<const Vector> functionals, Reporter& reporter) const {
  std::vector<Variances> all;
  in_blocks(*prior_, functionals.size(), "probe variances", reporter, [&](std::size_t first, std::size_t count) {
    const std::span<const Vector> block = functionals.subspan(first, count);
    std::vector<Vector> remainders(block.begin(), block.end());
    const std::vector<double> components =
        remove_components(remainders, eigenpairs_.precision_vectors, eigenpairs_.vectors);
    const std::vector<double> whole = prior_->variance_each(block), left = prior_->variance_each(remainders);
    for (std::size_t j = 0; j < count; ++j) all.push_back({.prior = whole[j], .posterior = std::max(0.0, left[j])});
    for (std::size_t i = 0; i < components.size(); ++i) {
      all[first + i % count].posterior += components[i] * components[i] / (1 + eigenpairs_.values[i / count]);
    }
  });
  return all;
}

void LaplacePosterior::sample_remainder(const VarianceFieldOptions& options, Reporter& reporter) const {
  in_blocks(*prior_, options.samples, variance_task, reporter, [&](std::size_t first, std::size_t count) {
    std::vector<std::uint64_t> keys(count);
    for (std::size_t i = 0; i < count; ++i) keys[i] = random_key(random_key(options.seed, sample_stream), first + i);
    std::vector<Vector> draws = prior_->sample_each(keys);
    remove_components(draws, eigenpairs_.vectors, eigenpairs_.precision_vectors);
    std::ranges::for_each(draws, options.on_sample);
  });
}

VarianceFields LaplacePosterior::variance_fields(const VarianceFieldOptions& options, Reporter& reporter) const {
  const bool exact = mean_.global_size() <= options.exact_up_to;
  if (!exact && options.samples < 2) {
    throw InputError(fmt::format("a variance field needs at least 2 samples, not {}", options.samples));
  }
  VarianceFields fields = eigenvector_variances(eigenpairs_, mean_.layout());
  const Vector remainder =
      exact ? exact_remainder(*prior_, fields.prior, reporter) : sampled_remainder(*this, options, reporter);
  fields.prior.add(1, remainder);
  fields.posterior.add(1, remainder);
  if (!exact) {
    fields.samples = options.samples;
    fields.relative_error = 1 / std::sqrt(2.0 * options.samples);
  }
  return fields;
}

}  // namespace infem
