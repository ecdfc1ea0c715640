#include "study/data_summary.hpp"
#include "study/stages/stages.hpp"

namespace infem {

void run_forward_stage(Run& run, const ParameterValue& at) {
  run.end_stage(stage::setup);
  run.announce_stage();
  Vector parameter, state;
  run.setup().run_stage(stage::forward, [&] {
    const Vector given = run.model().interpolate_parameter(at);
    state = run.model().solve_state(given);
    parameter = given;
  });
  const std::vector<double> predicted = run.model().observe(state, parameter);
  run.summary().problem.data = summarise_data(run.file(), run.found().readings, predicted);
  run.end_stage(stage::forward);
  run.save([&](FieldOutput& fields) {
    fields.add_solution("", parameter, state);
    std::vector<Quantity> columns = {{"predicted", predicted}};
    if (!run.summary().synthetic) columns = fit_quantities(run.found().readings, predicted);
    run.files().write_sensor_tables(result_name::sensor_fit, columns);
  });
}

}  // namespace infem
