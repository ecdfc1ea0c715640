#include "model/survey/survey_load.hpp"

#include "model/survey/survey.hpp"

namespace infem {

SurveyLoad SurveyLoad::of(const ModelDescription& model, double unknowns) {
  const OperatorSharing sharing = OperatorSharing::of(model);
  const Storage storage = Storage::of(model, unknowns);
  const auto experiments = static_cast<double>(model.experiment_count());
  SurveyLoad load{.solvers = sharing.class_count() * (sharing.differs_at_first_step ? 2.0 : 1.0),
                  .share_solvers = !sharing.differs_by_parameter,
                  .is_explicit = model.pde.is_explicit()};
  // Loads, solutions and increments of each further column of a block, and of the earlier steps.
  constexpr double of_a_column = 4;
  const double columns = std::min<double>(Survey::widest_cohort, experiments - sharing.class_count() + 1);
  load.vectors_in_use = of_a_column * (columns * (1 + model.pde.history()) - 1);
  if (const auto& time = model.pde.time) {
    if (sharing.differs_at_each_step)
      load.solvers = storage.keeps_solvers ? sharing.class_count() * 1.0 * time->steps : 1;
    const double kept =
        storage.slots > time->steps ? storage.slots * (storage.keeps_adjoints ? 2.0 : 1.0) : storage.vectors;
    load.vectors_of_each = experiments * kept;
    load.vectors_in_use += experiments * std::max(0.0, storage.vectors - kept);
  } else {
    load.vectors_of_each = 2 * (experiments - 1);
    load.vectors_in_use += experiments - 1;
  }
  return load;
}

}  // namespace infem
