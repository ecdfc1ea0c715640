#include "study/stages/stages.hpp"

namespace infem {

void run_setup_stage(Run& run) {
  run.compute(stage::setup, [] {});
  for (const Probe& probe : run.found().on_device.probes) {
    ProbeSummary& summary = run.summary().probes.emplace_back();
    summary.parameter = probe.parameter;
    summary.component = probe.component;
    if (const auto& regions = run.file().model.parameters[probe.parameter].regions) {
      summary.region = regions->names[probe.place];
    } else {
      summary.at = run.file().output.probes.points[probe.place];
    }
  }
  run.end_stage(stage::setup);
  run.announce_stage();
}

}  // namespace infem
