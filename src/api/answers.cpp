#include <fmt/format.h>

#include <cmath>

#include "api/arrays.hpp"
#include "api/result_parts.hpp"
#include "infem/errors.hpp"
#include "study/answers/posterior_answers.hpp"

// What a posterior says of the parameters and the data.
namespace infem::api {
namespace {

ModelPosterior model_posterior(const Posterior::Parts& parts) {
  return {parts.problem->setup.file().model, parts.numbered->model, parts.groups ? &*parts.groups : nullptr,
          parts.problem->readings, parts.posterior()};
}

}  // namespace

const Variances& Posterior::variances() const {
  return *parts_->problem->call_on_held([&] {
    if (parts_->variances) return &*parts_->variances;
    const LaplaceRequest& request = parts_->request;
    auto [fields, traces] =
        model_posterior(*parts_).spread(request.variance, request.answers.exact_traces, parts_->log());
    parts_->traces = std::move(traces);
    Numbers prior = parts_->numbering().gather(fields.prior);
    return &parts_->variances.emplace(std::move(prior), parts_->numbering().gather(fields.posterior), fields.samples,
                                      fields.relative_error);
  });
}

const std::vector<VarianceTrace>& Posterior::traces() const {
  static_cast<void>(variances());
  return parts_->traces;
}

Information Posterior::information() const {
  return parts_->problem->call_on_held([&] { return information_of(parts_->posterior()); });
}

Array Posterior::intervals(std::optional<double> credibility) const {
  const double chance = credibility.value_or(parts_->request.answers.credibility);
  parts_->problem->team.run([&] {
    if (chance >= least_chance && chance <= 1 - least_chance) return;
    throw InputError(fmt::format("the credibility is {}, but it must be from 0.0001 to 0.9999, such as 0.95", chance));
  });
  const Numbers& variance = variances().posterior;
  Array ends{{2, variance.size()}, {}};
  for (const double stds : {-interval_stds(chance), interval_stds(chance)}) {
    for (std::size_t i = 0; i < variance.size(); ++i) ends.values.push_back(mean()[i] + stds * std::sqrt(variance[i]));
  }
  return ends;
}

SensorFit Posterior::sensor_fit(bool exact) const {
  Problem::Parts& problem = *parts_->problem;
  return problem.call_on_held([&] {
    const bool is_exact = problem.team.ranks().any(exact);
    // The problem may have left the card that this posterior is on.
    auto point =
        problem.numbered() == parts_->numbered
            ? problem.point_at(mean())
            : parts_->numbered->model.inverse_problem(problem.readings)->linearize(parts_->posterior().mean(), {});
    const Numbers predicted = PdeModel::predicted_at(*point);
    if (parts_->groups && !parts_->groups->divides_experiments())
      point = parts_->groups->share(point, problem.readings);
    parts_->problem->setup.log().forget();
    return model_posterior(*parts_).sensor_fit(
        predicted, [&]() -> const Linearization& { return *point; }, is_exact, parts_->log());
  });
}

GaussianCheck Posterior::check(int samples, std::optional<std::int64_t> seed) const {
  Problem::Parts& problem = *parts_->problem;
  return problem.call_on_held([&] {
    require_same_on_all_ranks(Numbers{static_cast<double>(samples)}, "the number of samples", problem.team.ranks());
    if (samples < AnswersRequest::least_check_samples) {
      throw InputError(
          fmt::format("the check needs at least {} samples, not {}", AnswersRequest::least_check_samples, samples));
    }
    const std::uint64_t key =
        seed ? problem.random_key_of(*seed, RandomStream::gaussian_check) : parts_->request.answers.check_key;
    problem.setup.log().forget();
    return model_posterior(*parts_).check({samples, key}, Checkpoints::none(), parts_->log());
  });
}

}  // namespace infem::api
