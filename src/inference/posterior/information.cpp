#include "inference/posterior/information.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/posterior/gaussian.hpp"
#include "inference/predictions/draws.hpp"

namespace infem {
namespace {

/// Beside an exact variance field. Up to twice as many unknowns, exact traces cost little more.
constexpr int trace_draws = 16;

Vector pull_of_data(const LaplacePosterior& posterior) {
  Vector pull = posterior.mean();
  pull.add(-1, posterior.prior().mean());
  return pull;
}

/// The sum of u v over each parameter's unknowns.
std::vector<double> sums_of(const ParameterMeasure& measure, const Vector& u, const Vector& v) {
  if (measure.parts.empty()) return {dot(u, v)};
  Vector products(u.layout());
  products.multiply_entries(1, u, v, 1);
  return inner_products(measure.parts, {&products, 1});
}

void add_to(std::vector<double>& totals, double factor, const std::vector<double>& sums) {
  for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += factor * sums[i];
}

std::vector<double> traces_by_units(const LaplacePosterior& posterior, const ParameterMeasure& measure,
                                    Reporter& reporter) {
  const PosteriorGaussian gaussian(posterior);
  const std::shared_ptr<const Layout>& layout = posterior.mean().layout();
  const std::int64_t size = layout->map().global_size(), block = 8 * gaussian.block_width();
  std::vector<double> traces(measure.names.size(), 0.0);
  for (std::int64_t first = 0; first < size; first += block) {
    reporter.progress("traces", first, size);
    std::vector<Vector> units;
    for (std::int64_t unknown = first; unknown < std::min(first + block, size); ++unknown) {
      std::vector<double> unit(layout->map().owned(), 0.0);
      if (const std::int64_t own = unknown - layout->map().first(); own >= 0 && own < std::ssize(unit)) unit[own] = 1;
      units.push_back(Vector::from_host(layout, unit));
    }
    const std::vector<Vector> columns = gaussian.apply_covariance_each(units, full_accuracy);
    for (std::size_t i = 0; i < units.size(); ++i) {
      add_to(traces, 1, sums_of(measure, columns[i], measure.apply_mass(units[i])));
    }
  }
  reporter.progress("traces", size, size);
  return traces;
}

}  // namespace

Information information_of(const LaplacePosterior& posterior) {
  Information information;
  for (const double value : posterior.eigenpairs().values) {
    information.informed_directions += value > 1 ? 1 : 0;
    information.effective_parameters += value / (1 + value);
    information.expected_gain += std::log1p(value) / 2;
  }
  const Vector pull = pull_of_data(posterior);
  information.gain = information.expected_gain +
                     (dot(pull, posterior.prior().apply_precision(pull)) - information.effective_parameters) / 2;
  return information;
}

Vector oriented_eigenvector(const LaplacePosterior& posterior, std::size_t pair) {
  Vector vector = posterior.eigenpairs().vectors[pair];
  if (dot(posterior.eigenpairs().precision_vectors[pair], pull_of_data(posterior)) < 0) vector.scale(-1);
  return vector;
}

// The trace is the mean of xᵀ M x over the draws x. An exact variance field gives that mean for the lumped M, so the
// draws then need only find the small difference.
VarianceSpread variance_spread(const LaplacePosterior& posterior, const ParameterMeasure& measure,
                               VarianceFieldOptions options, bool exact_traces, Reporter& reporter) {
  const std::size_t count = measure.names.size();
  const std::int64_t size = posterior.mean().global_size();
  exact_traces = exact_traces || size <= 2 * trace_draws;
  const bool lumps = !exact_traces && size <= options.exact_up_to;
  Vector lumped;
  if (lumps) {
    lumped = Vector(posterior.mean().layout());
    lumped.fill(1);
    lumped = measure.apply_mass(lumped);
  }
  const auto unlumped_squares = [&](const Vector& x, Vector weighted) {
    if (lumps) weighted.multiply_entries(-1, lumped, x, 1);
    return sums_of(measure, x, weighted);
  };
  std::vector<std::vector<double>> drawn(count);
  if (!exact_traces) {
    options.on_sample = [&](const Vector& draw) {
      const std::vector<double> squares = unlumped_squares(draw, measure.apply_mass(draw));
      for (std::size_t i = 0; i < count; ++i) drawn[i].push_back(squares[i]);
    };
  }
  VarianceSpread spread{posterior.variance_fields(options, reporter), {}};

  std::vector<double> known(count, 0.0), removed(count, 0.0);
  if (exact_traces) known = traces_by_units(posterior, measure, reporter);
  if (lumps) {
    options.samples = trace_draws;
    posterior.sample_remainder(options);
    known = sums_of(measure, lumped, spread.fields.posterior);
  }
  const Eigenpairs& pairs = posterior.eigenpairs();
  for (std::size_t k = 0; k < pairs.values.size(); ++k) {
    const double value = pairs.values[k];
    Vector weighted = measure.apply_mass(pairs.vectors[k]);
    add_to(removed, value / (1 + value), sums_of(measure, pairs.vectors[k], weighted));
    if (!exact_traces) add_to(known, 1 / (1 + value), unlumped_squares(pairs.vectors[k], std::move(weighted)));
  }
  for (std::size_t i = 0; i < count; ++i) {
    const Estimate rest = sample_mean(drawn[i]);
    const double trace = std::max(0.0, known[i] + rest.value);
    spread.traces.push_back({measure.names[i], trace + removed[i], trace, removed[i], rest.error});
  }
  return spread;
}

}  // namespace infem
