#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/random.hpp"
#include "study/answers/kept_answers.hpp"
#include "study/answers/posterior_answers.hpp"
#include "study/stages/stages.hpp"

namespace infem {
namespace {

/// It has no row and no plan of its own, but holds what the search for the eigenpairs did.
constexpr const char* sensor_spread_step = "sensor_spread";

/// Besides the variances.
struct PosteriorFields {
  std::vector<Vector> samples, eigenvectors;
};

Vector square_root(Vector variance) {
  variance.device().square_root_entries(variance.owned());
  return variance;
}

ModelPosterior model_posterior(Run& run, const LaplaceRequest& request) {
  const LaplacePosterior& gaussian = posterior_of(run, request);
  return {run.file().model, run.model(), run.setup().groups(), run.found().readings, gaussian};
}

std::optional<SensorFit> find_sensor_fit(Run& run, const LaplaceRequest& request) {
  const AnswersRequest::Spread spread = request.answers.sensor_spread;
  if (spread == AnswersRequest::Spread::none) return std::nullopt;
  const bool exact = spread == AnswersRequest::Spread::exact;
  SensorFit fit;
  run.compute_step(stage::posterior, sensor_spread_step, exact ? "exact" : "eigenvectors",
                   [&](Checkpoints& checkpoints) {
                     fit = kept_sensor_fit(checkpoints, run.log(), [&](Reporter& reporter) {
                       const ModelPosterior posterior = model_posterior(run, request);
                       const auto point = [&]() -> const Linearization& { return linearization_at_map(run); };
                       return posterior.sensor_fit(run.found().predicted, point, exact, reporter);
                     });
                     run.found().on_device.point.reset();
                   });
  return fit;
}

void find_probe_variances(Run& run, const LaplacePosterior& posterior) {
  // Copies of the probes would double their memory, and a later stage makes them again.
  std::vector<Vector> functionals;
  for (Probe& probe : std::exchange(run.found().on_device.probes, {}))
    functionals.push_back(std::move(probe.functional));
  const std::vector<Variances> at_probes = posterior.variances(functionals, run.log());
  for (std::size_t i = 0; i < at_probes.size(); ++i) run.summary().probes[i].variances = at_probes[i];
}

PosteriorFields make_posterior_fields(const LaplacePosterior& posterior, const LaplaceRequest& request,
                                      Reporter& reporter) {
  std::vector<std::uint64_t> keys(request.samples);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = random_key(request.sample_key, i);
  PosteriorFields fields{posterior.samples(keys, reporter), {}};
  const std::size_t wanted = request.answers.eigenvector_fields, found = posterior.eigenpairs().values.size();
  if (wanted > found)
    reporter.note(fmt::format("laplace.eigenvector_fields is {}, but only {} were kept", wanted, found));
  for (std::size_t i = 0; i < std::min(wanted, found); ++i)
    fields.eigenvectors.push_back(oriented_eigenvector(posterior, i));
  return fields;
}

void write_spread(Run& run, FieldOutput& fields, VarianceFields variances, bool has_intervals) {
  fields.add_parameters("_prior_std", square_root(std::move(variances.prior)));
  const Vector std = square_root(std::move(variances.posterior));
  fields.add_parameters("_posterior_std", std);
  for (const int side : {-1, 1}) {
    if (!has_intervals) break;
    Vector end = run.found().map.in(run.model());
    end.add(side * run.summary().posterior->interval_stds, std);
    fields.add_parameters(side < 0 ? "_credible_lower" : "_credible_upper", end);
  }
}

void write_sensor_fit(Run& run, const SensorFit& fit) {
  std::vector<Quantity> columns = fit_quantities(run.found().readings, run.found().predicted);
  for (const Quantity& column : {Quantity{"predicted_std", fit.predicted_std},
                                 {"predictive_std", fit.predictive_std},
                                 {"leverage", fit.leverage},
                                 {"studentized_residual", fit.studentized_residuals}}) {
    if (!column.values.empty()) columns.push_back(column);
  }
  run.files().write_sensor_tables(result_name::sensor_fit, columns);
}

}  // namespace

const LaplacePosterior& posterior_of(Run& run, const LaplaceRequest& request) {
  Findings::OnDevice& held = run.found().on_device;
  if (held.posterior) return *held.posterior;
  Eigenpairs pairs = std::move(eigenpairs_of(run, request.eigen));
  held.pairs.reset();
  const ModelGroups* groups = run.setup().groups();
  const Prior& prior = groups != nullptr ? groups->prior() : run.model().prior();
  return held.posterior.emplace(prior, run.found().map.in(run.model()), std::move(pairs), run.log());
}

void run_posterior_stage(Run& run, const LaplaceRequest& request) {
  const AnswersRequest& answers = request.answers;
  PosteriorSummary summary{
      {}, {}, answers.credibility, interval_stds(answers.credibility), find_sensor_fit(run, request), {}};
  VarianceSpread spread;
  PosteriorFields drawn;
  const VarianceFieldOptions& options = request.variance;
  const std::string settings =
      fmt::format("{} {} {} {}", options.exact_up_to, options.samples, options.seed, answers.exact_traces);
  run.compute_with_checkpoints(stage::posterior, settings, [&](Checkpoints& checkpoints) {
    const ModelPosterior posterior = model_posterior(run, request);
    run.found().on_device.point.reset();
    find_probe_variances(run, posterior.gaussian);
    spread = kept_variance_spread(run.file().model, checkpoints, run.log(), [&](Reporter& reporter) {
      return posterior.spread(options, answers.exact_traces, reporter);
    });
    summary.information = information_of(posterior.gaussian);
    drawn = make_posterior_fields(posterior.gaussian, request, run.log());
  });
  if (!run.found().keeps_posterior) run.found().on_device.posterior.reset();
  run.summary().laplace->std_field = {.samples = spread.fields.samples, .relative_error = spread.fields.relative_error};
  summary.traces = std::move(spread.traces);
  run.summary().posterior = std::move(summary);
  run.end_stage(stage::posterior);
  run.save([&](FieldOutput& fields) {
    write_spread(run, fields, std::move(spread.fields), answers.interval_fields);
    for (std::size_t i = 0; i < drawn.samples.size(); ++i) {
      fields.add_parameters(fmt::format("_sample_{}", i + 1), drawn.samples[i], false);
    }
    for (std::size_t i = 0; i < drawn.eigenvectors.size(); ++i) {
      fields.add_parameters(fmt::format("_eigenvector_{}", i + 1), drawn.eigenvectors[i]);
    }
    if (const auto& fit = run.summary().posterior->fit) write_sensor_fit(run, *fit);
  });
}

void run_gaussian_check_stage(Run& run, const LaplaceRequest& request) {
  const GaussianCheckOptions options{request.answers.check_samples, request.answers.check_key};
  run.compute_with_checkpoints(stage::gaussian_check, fmt::to_string(options.key), [&](Checkpoints& checkpoints) {
    const ModelPosterior posterior = model_posterior(run, request);
    run.found().on_device.point.reset();
    run.summary().posterior->check = posterior.check(options, checkpoints, run.log());
  });
  run.end_stage(stage::gaussian_check);
  run.save();
}

}  // namespace infem
