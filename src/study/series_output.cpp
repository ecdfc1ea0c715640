#include "study/series_output.hpp"

#include <fmt/format.h>

#include <cctype>
#include <map>

#include "model/survey/solution.hpp"
#include "study/output/state_series.hpp"

namespace infem {
namespace {

/// The number keeps apart names that differ only in what a file's name cannot hold.
std::string series_name(const std::string& name, const ModelDescription& model, int experiment) {
  if (model.experiments.empty()) return name;
  const std::string number = std::to_string(experiment + 1);
  std::string plain = model.experiments[experiment].name;
  std::erase_if(plain, [](unsigned char c) { return c >= 128 || (std::isalnum(c) == 0 && c != '_' && c != '-'); });
  return fmt::format("{}_{}{}", name, number, plain.empty() || plain == number ? "" : "_" + plain.substr(0, 64));
}

std::vector<std::pair<std::string, FieldValue>> fields_of_a_frame(const ProblemFile& file) {
  std::vector<std::pair<std::string, FieldValue>> fields;
  for (const StateDescription& state : file.model.pde.states) {
    fields.emplace_back(state.name, FieldValue{form::field_value(state.name, state.components).entries(), state.name});
  }
  fields.insert(fields.end(), file.output.fields.begin(), file.output.fields.end());
  return fields;
}

}  // namespace

void write_series(Run& run, const std::string& name, const SurveySolution& solution) {
  const ProblemFile& file = run.file();
  const std::optional<TimeDescription>& time = file.model.pde.time;
  if (file.output.frames == 0 || (!time && !file.output.experiments)) return;
  const std::vector<int> experiments = file.output.experiments.value_or(std::vector{0});
  const int stride = time ? (time->steps + file.output.frames - 1) / file.output.frames : 1;
  std::map<int, StateSeries> series;
  for (const int experiment : experiments) {
    series.try_emplace(experiment, run.files().path(), series_name(name, file.model, experiment), run.communicator());
  }
  const Plotter plotter = run.model().plotter({});
  const VtuPiece bare(plotter.mesh());
  const auto fields = fields_of_a_frame(file);
  solution.walk(experiments, [&](int experiment, int step, const Vector& state) {
    if (time && step % stride != 0 && step != time->steps) return;
    HostFields on_host = run.model().to_host(solution.parameter(), &state);
    run.model().add_occasion(on_host, experiment, step);
    VtuPiece piece = bare;
    for (const auto& [title, value] : fields) piece.add_field(title, plotter.on_mesh(value, on_host));
    series.at(experiment).add_frame(time ? time->at(step) : 0, piece);
  });
  for (const auto& [experiment, one] : series) run.files().list_as_written(one.write_index());
}

}  // namespace infem
