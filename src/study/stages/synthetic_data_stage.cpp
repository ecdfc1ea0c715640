#include "study/data_summary.hpp"
#include "study/stages/stages.hpp"
#include "study/synthetic_data.hpp"

namespace infem {

void run_synthetic_data_stage(Run& run) {
  Findings& found = run.found();
  Vector state;
  run.compute(stage::synthetic_data, [&] {
    const PdeModel& model = run.model();
    found.truth = true_parameter(model, run.file());
    const Vector& truth = found.truth.in(model);
    run.evaluate_probes(truth, &ProbeSummary::truth);
    state = model.solve_state(truth);
    found.readings = add_noise(model.observe(state, truth), run.file());
  });
  run.summary().problem.data = summarise_data(run.file(), found.readings, {});
  run.end_stage(stage::synthetic_data);
  run.save([&](FieldOutput& fields) {
    fields.add_solution("_truth", found.truth.in(run.model()), state);
    run.files().write_sensor_tables(result_name::synthetic_data, reading_quantities(found.readings));
  });
}

}  // namespace infem
