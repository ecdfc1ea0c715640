#include "model/survey/solution.hpp"

#include <utility>

namespace infem {
namespace {

Storage storage_for(const Survey& survey, const SurveySolution::Options& options) {
  return options.keeps_steps || !survey.time ? survey.storage : Storage{.slots = 1, .keeps_solvers = false};
}

}  // namespace

SurveySolution::SurveySolution(std::shared_ptr<const Survey> survey, Vector parameter, Options options)
    : survey_(std::move(survey)),
      parameter_(std::move(parameter)),
      carriers_(survey_->parameters->carriers(parameter_)),
      needed_(std::move(options.needed)),
      common_{*survey_,
              carriers_.added_to({}),
              storage_for(*survey_, options),
              survey_->solvers(storage_for(*survey_, options)),
              survey_->step_tolerance(options.tolerance),
              options.is_trial} {
  needed_.resize(survey_->experiments.size(), true);
  for (std::vector<int>& members : survey_->cohorts(needed_)) {
    cohorts_.push_back(std::make_unique<Cohort>(common_, std::move(members)));
  }
}

void SurveySolution::start_from(const SurveySolution& nearby) {
  if (nearby.survey_ != survey_ || nearby.needed_ != needed_) return;
  for (std::size_t i = 0; i < cohorts_.size(); ++i) cohorts_[i]->start_from(*nearby.cohorts_[i]);
}

const Vector& SurveySolution::state(int experiment) const {
  Cohort& cohort = **std::ranges::find_if(
      cohorts_, [&](const auto& one) { return std::ranges::count(one->members(), experiment) > 0; });
  cohort.require_finite_end();
  const auto member = std::ranges::find(cohort.members(), experiment) - cohort.members().begin();
  return *cohort.states().at(survey_->steps())[member][0];  // the trajectory keeps its end
}

void SurveySolution::walk(std::span<const int> experiments, const StateVisit& visit) const {
  const auto is_wanted = [&](int experiment) {
    return std::ranges::find(experiments, experiment) != experiments.end();
  };
  for (const auto& cohort : cohorts_) {
    const std::vector<int>& members = cohort->members();
    if (std::ranges::none_of(members, is_wanted)) continue;
    cohort->states().walk_forwards([&](int step, const Snapshot& /*before*/, const Snapshot& after) {
      for (std::size_t i = 0; i < members.size(); ++i) {
        if (after[i][0] && is_wanted(members[i])) visit(members[i], step, *after[i][0]);
      }
    });
  }
}

std::vector<Cohort*> SurveySolution::cohorts_of(const Sensing& sensing) const {
  std::vector<Cohort*> found;
  for (const auto& cohort : cohorts_) {
    if (needed_[cohort->members().front()] && cohort->last_step(sensing) >= 0) found.push_back(cohort.get());
  }
  return found;
}

std::vector<double> SurveySolution::read(const Sensing& sensing, bool all) const {
  std::vector<double> readings(sensing.schedule().reading_count());
  for (const auto& cohort : cohorts_) {
    if (all || needed_[cohort->members().front()]) cohort->add_readings(sensing, readings);
  }
  return readings;
}

std::vector<Carriers> SurveySolution::carriers_of(std::span<const Vector> directions) const {
  return one_by_one(directions, [&](const Vector& direction) { return survey_->parameters->carriers(direction); });
}

std::vector<Vector> SurveySolution::on_parameters(std::span<Loads> loads) const {
  std::vector<Vector> parts;
  for (Loads& load : loads) parts.push_back(survey_->parameters->take(load));
  return parts;
}

Vector SurveySolution::gradient(const Sensing& sensing, const Weights& weights, bool for_hessian) const {
  Loads sum;
  for (Cohort* cohort : cohorts_of(sensing)) cohort->add_gradient(sensing, weights, sum, for_hessian);
  return survey_->parameters->take(sum);
}

std::vector<Vector> SurveySolution::gradients(const Sensing& sensing, std::span<const Weights> weights,
                                              double tolerance) const {
  std::vector<Loads> sums(weights.size());
  for (Cohort* cohort : cohorts_of(sensing)) {
    cohort->add_gradients(sensing, weights, sums, survey_->step_tolerance(tolerance));
  }
  return on_parameters(sums);
}

std::vector<Weights> SurveySolution::increments(const Sensing& sensing, std::span<const Vector> directions,
                                                double tolerance) const {
  const std::vector<Carriers> carriers = carriers_of(directions);
  std::vector<Weights> found(directions.size(), Weights(sensing.schedule().reading_count()));
  for (Cohort* cohort : cohorts_of(sensing)) {
    cohort->add_increments(sensing, carriers, found, survey_->step_tolerance(tolerance), false);
  }
  return found;
}

// A misfit may couple the experiments, so all go forwards before any goes back.
std::vector<Vector> SurveySolution::hessian_actions(const Sensing& sensing, std::span<const Vector> directions,
                                                    const Weights* weights, const Respond& respond, double tolerance,
                                                    const Apart& apart) const {
  std::vector<Weights> responses(directions.size(), Weights(sensing.schedule().reading_count()));
  std::vector<Vector> actions;
  if (weights == nullptr) {
    apart([&] { responses = increments(sensing, directions, tolerance); });
    respond(responses);
    apart([&] { actions = gradients(sensing, responses, tolerance); });
    return actions;
  }
  tolerance = survey_->step_tolerance(tolerance);
  const std::vector<Carriers> carriers = carriers_of(directions);
  const std::vector<Cohort*> cohorts = cohorts_of(sensing);
  std::vector<Cohort::Tangents> tangents;
  apart([&] {
    for (Cohort* cohort : cohorts)
      tangents.push_back(cohort->add_increments(sensing, carriers, responses, tolerance, true));
  });
  respond(responses);
  std::vector<Loads> sums(directions.size());
  apart([&] {
    for (std::size_t i = 0; i < cohorts.size(); ++i) {
      cohorts[i]->add_hessian_actions(sensing, *weights, carriers, tangents[i], responses, sums, tolerance);
    }
  });
  return on_parameters(sums);
}

}  // namespace infem
