#include "study/probe_summary.hpp"

namespace infem {

ProbeSummary summary_of(const Probe& probe, const ProblemFile& file) {
  ProbeSummary summary;
  summary.parameter = probe.parameter;
  summary.component = probe.component;
  if (const auto& regions = file.model.parameters[probe.parameter].regions) {
    summary.region = regions->names[probe.place];
  } else {
    summary.at = file.output.probes.points[probe.place];
  }
  return summary;
}

}  // namespace infem
