#include "study/setup.hpp"
#include "study/study.hpp"
#include "study/synthetic_data.hpp"

namespace infem {
namespace {

Readings readings_of(const ProblemFile& file, const PdeModel& model) {
  if (const auto* measured = std::get_if<Readings>(&file.data)) return *measured;
  const Vector truth = true_parameter(model, file);
  return add_noise(model.predict(truth), file);
}

}  // namespace

Verification verify_study(const StudyRequest& request, const VerifyRequest& where, const Communicator& communicator,
                          StudyObserver& observer) {
  Setup setup(request, stages_of_verify, communicator, observer);
  const ProblemFile& file = setup.file();
  const ParameterValue at = file.parameter_value(where.at, "--at", file.prior_mean());
  ParameterValue zero = at;
  for (FieldValue& value : zero) std::ranges::fill(value.components, 0);
  const ParameterValue direction = file.parameter_value(where.direction, "--direction", zero);
  setup.require_room();
  setup.build_model();

  DerivativeCheck check;
  setup.run_stage(stage::verify, [&] {
    const PdeModel& model = setup.model();
    const Vector parameter = model.interpolate_parameter(at);
    // A draw has the prior's scale, whatever the units, and is orthogonal to no error but by chance.
    const Vector along = where.direction.empty() ? model.prior().sample(VerifyRequest::direction_key)
                                                 : model.interpolate_parameter(direction);
    check = check_derivatives(*model.inverse_problem(readings_of(file, model)), parameter, along);
  });
  return {.check = check, .hardware = setup.hardware(), .problem = setup.problem()};
}

}  // namespace infem
