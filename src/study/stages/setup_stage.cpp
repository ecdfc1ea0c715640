#include "study/probe_summary.hpp"
#include "study/stages/stages.hpp"

namespace infem {

void run_setup_stage(Run& run) {
  run.compute(stage::setup, [] {});
  for (const Probe& probe : run.found().on_device.probes) run.summary().probes.push_back(summary_of(probe, run.file()));
  run.end_stage(stage::setup);
  run.announce_stage();
}

}  // namespace infem
