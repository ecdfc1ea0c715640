#include "study/chains/trace_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string>

#include "study/chains/chain_file.hpp"
#include "study/probe_summary.hpp"
#include "study/text/reports.hpp"

namespace infem {
namespace {

/// "flux[0]" becomes "flux_0".
std::string as_identifier(const std::string& text) {
  std::string name;
  for (const char letter : text) {
    const bool is_plain =
        (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9');
    if (letter != ']') name += is_plain ? letter : '_';
  }
  return name;
}

}  // namespace

std::vector<TraceSummary> name_traces(const Setup& setup) {
  const ProblemFile& file = setup.file();
  std::vector<TraceSummary> traces;
  std::set<std::string> taken = {"chain", "draw", "unknown", ChainFile::whole_parameter};
  const auto add = [&](TraceSummary::Kind kind, const std::string& wanted, const std::string& label) {
    std::string name = as_identifier(wanted);
    for (int repeat = 2; !taken.insert(name).second; ++repeat)
      name = fmt::format("{}_{}", as_identifier(wanted), repeat);
    traces.push_back({kind, name, label});
  };
  add(TraceSummary::Kind::misfit, "misfit", "misfit");
  for (const Probe& probe : setup.model().parameter_probes(file.output.probes)) {
    const ParameterDescription& parameter = file.model.parameters[probe.parameter];
    const ProbeSummary summary = summary_of(probe, file);
    std::string name = parameter.name + (parameter.components > 1 ? fmt::format("_{}", probe.component) : "");
    if (!parameter.is_constant()) name += summary.at ? fmt::format("_probe_{}", probe.place) : "_" + summary.region;
    add(TraceSummary::Kind::probe, name, probe_name(summary, setup.problem()));
  }
  if (file.predict) {
    for (const std::string& name : file.predict->names) add(TraceSummary::Kind::prediction, name, name);
  }
  return traces;
}

}  // namespace infem
