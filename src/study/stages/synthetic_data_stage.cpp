#include "model/survey/solution.hpp"
#include "study/data_summary.hpp"
#include "study/series_output.hpp"
#include "study/stages/stages.hpp"
#include "study/synthetic_data.hpp"

namespace infem {

void run_synthetic_data_stage(Run& run) {
  Findings& found = run.found();
  std::shared_ptr<const SurveySolution> solution;
  run.compute(stage::synthetic_data, [&] {
    const PdeModel& model = run.model();
    found.truth = true_parameter(model, run.file());
    const Vector& truth = found.truth.in(model);
    run.evaluate_probes(truth, &ProbeSummary::truth);
    const auto solved = model.solution(truth);
    found.readings = add_noise(model.observe(*solved), run.file());
    solution = solved;
  });
  run.summary().problem.data = summarise_data(run.file(), found.readings, {});
  run.end_stage(stage::synthetic_data);
  run.save([&](FieldOutput& fields) {
    fields.add_solution("_truth", solution->parameter(), solution->state());
    write_series(run, "truth", *solution);
    run.files().write_sensor_tables(result_name::synthetic_data, reading_quantities(found.readings));
  });
}

}  // namespace infem
