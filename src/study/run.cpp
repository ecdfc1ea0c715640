// The order of the stages. Each is in a file of its own in stages/.
#include "study/stages/stages.hpp"
#include "study/store/store.hpp"
#include "study/study.hpp"

namespace infem {
namespace {

void run_stages(Run& run) {
  const ProblemFile& file = run.file();
  run_setup_stage(run);
  if (run.summary().synthetic) run_synthetic_data_stage(run);
  if (!file.map && !file.mcmc && !file.predict) {
    run.log().note("the file has no [map], [laplace] or [mcmc] table, so nothing is inferred");
    if (!run.summary().synthetic) run.save();
    return;
  }
  run.found().keeps_posterior = file.mcmc.has_value();
  if (file.map) run_map_stage(run, *file.map);
  if (file.laplace) {
    run_eigenpairs_stage(run, file.laplace->eigen);
    const bool checks = file.laplace->answers.check_samples > 0;
    if (checks || (file.predict && file.predict->under_posterior)) run.found().keeps_posterior = true;
    run_posterior_stage(run, *file.laplace);
    if (checks) run_gaussian_check_stage(run, *file.laplace);
  }
  if (file.predict && file.predict->has_forecasts()) run_predictions_stage(run, *file.predict);
  if (file.mcmc) run_mcmc_stage(run, *file.mcmc);
}

}  // namespace

Summary run_study(const StudyRequest& request, const std::filesystem::path& folder, const Communicator& communicator,
                  StudyObserver& observer) {
  const Stopwatch clock;
  Setup setup(request, stages_of_run, communicator, observer);
  setup.require_room();
  ResultFiles files(folder, setup.file(), communicator);
  files.report().describe(request.document);
  Store store(files, setup, request.run, communicator);
  setup.build_model();
  Run run(setup, files, store, communicator, observer, clock);
  return run.perform([&] { run_stages(run); });
}

Summary forward_study(const StudyRequest& request, const std::vector<std::string>& at,
                      const std::filesystem::path& folder, const Communicator& communicator, StudyObserver& observer) {
  const Stopwatch clock;
  Setup setup(request, stages_of_forward, communicator, observer, Purpose::forward_solve);
  const ParameterValue value = setup.file().parameter_value(at, "--at", setup.file().prior_mean());
  setup.require_room();
  ResultFiles files(folder, setup.file(), communicator);
  files.report().describe(request.document);
  Store store(files, setup, {.overwrite = request.run.overwrite, .checkpoints = false}, communicator);
  setup.build_model();
  Run run(setup, files, store, communicator, observer, clock);
  return run.perform([&] {
    run_forward_stage(run, value);
    if (const auto& predict = setup.file().predict) run_quantities_stage(run, *predict, value);
  });
}

}  // namespace infem
