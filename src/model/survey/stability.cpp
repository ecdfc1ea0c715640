#include "model/survey/stability.hpp"

#include <numeric>
#include <set>

#include "form/uniform.hpp"
#include "model/survey/step_fields.hpp"

namespace infem {
namespace {

std::vector<int> steps_to_check(const Survey& survey, const StableStep& limit) {
  constexpr int intervals = 8;
  std::vector<int> steps = {2};  // the first has other weights
  for (int i = 1; i <= intervals && limit.depends_on(form::time_name); ++i) {
    if (const int step = survey.steps() * i / intervals; step > steps.back()) steps.push_back(step);
  }
  return steps;
}

/// One for each value of what the limit depends on.
std::vector<int> experiments_to_check(const Survey& survey, const StableStep& limit, std::span<const int> given) {
  std::vector<int> chosen(given.begin(), given.end());
  if (!limit.has_passed()) {
    chosen.resize(survey.experiments.size());
    std::iota(chosen.begin(), chosen.end(), 0);
  }
  std::set<std::vector<double>> seen;
  std::erase_if(chosen, [&](int experiment) {
    std::vector<double> key;
    for (const auto& [name, value] : survey.experiments[experiment].constants) {
      if (limit.depends_on(name)) key.push_back(value);
    }
    return !seen.insert(key).second;
  });
  return chosen;
}

}  // namespace

void require_stable_step(const Survey& survey, const FieldValues& parameters, std::span<const int> experiments) {
  if (!survey.stable_step) return;
  const StableStep& limit = *survey.stable_step;
  const std::vector<int> chosen = experiments_to_check(survey, limit, experiments);
  double worst = 0;
  std::string where;
  for (const int experiment : chosen) {
    const Levels start = survey.initial.values(StepFields(survey, parameters, {&experiment, 1}, 0).ats.front());
    for (const int step : steps_to_check(survey, limit)) {
      StepFields fields(survey, parameters, {&experiment, 1}, step);
      fields.bind_before(0, start);
      fields.bind_after(0, start);
      const double excess = limit.excess(fields.ats.front());
      if (excess > worst && chosen.size() > 1) where = " in the experiment " + survey.experiments[experiment].name;
      worst = std::max(worst, excess);
    }
  }
  limit.require_stable(worst, where);
}

}  // namespace infem
