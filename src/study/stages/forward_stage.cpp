#include "model/survey/solution.hpp"
#include "study/data_summary.hpp"
#include "study/series_output.hpp"
#include "study/stages/stages.hpp"

namespace infem {

void run_forward_stage(Run& run, const ParameterValue& at) {
  run.end_stage(stage::setup);
  run.announce_stage();
  std::shared_ptr<const SurveySolution> solution;
  std::vector<double> predicted;
  run.setup().run_stage(stage::forward, [&] {
    const auto found = run.model().solution(run.model().interpolate_parameter(at));
    predicted = run.model().observe(*found);
    static_cast<void>(found->state());  // which no sensor may have asked for
    solution = found;
  });
  run.summary().problem.data = summarise_data(run.file(), run.found().readings, predicted);
  run.end_stage(stage::forward);
  run.save([&](FieldOutput& fields) {
    fields.add_solution("", solution->parameter(), solution->state());
    write_series(run, stage::forward, *solution);
    std::vector<Quantity> columns = {{"predicted", predicted}};
    if (!run.summary().synthetic) columns = fit_quantities(run.found().readings, predicted);
    run.files().write_sensor_tables(result_name::sensor_fit, columns);
  });
}

}  // namespace infem
