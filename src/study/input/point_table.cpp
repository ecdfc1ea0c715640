#include <fmt/format.h>

#include <algorithm>

#include "form/calculus.hpp"
#include "form/uniform.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/observations.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

/// Returns the column of the experiments.
std::vector<std::string> read_source_file(const SettingsTable& table, form::Scope& scope, ProblemFile& problem,
                                          PointSources& sources) {
  table.refuse({"at"}, "`file` is given too; keep one of them");
  const auto columns = table.find("columns");
  TableLayout layout{.titles = read_column_titles(columns, {}), .has_experiments = !problem.model.experiments.empty()};
  const Names not_constants = {"x", "y", "z", "name", "experiment"};
  for (const Setting& column : columns ? columns->entries() : std::vector<Setting>()) {
    if (std::ranges::count(not_constants, column.key()) > 0) continue;
    claim_name(column, scope);
    if (!column.is_text()) column.fail_expecting("the title of a column");
    layout.constants.push_back(column.key());
  }
  SensorRows rows = read_observations(read_path(table.at("file"), problem), scope.dimension, 0, layout);
  problem.notes.insert(problem.notes.end(), rows.notes.begin(), rows.notes.end());
  sources = {std::move(rows.sensors), std::move(rows.constants), {}};
  scope.constants = layout.constants;
  return std::move(rows.occasions.experiments);
}

bool names_a_constant(const Setting& at) {
  return at.is_list() && !at.is_array() && std::ranges::any_of(at.list(), &Setting::is_text);
}

/// One point, whose coordinates may be constants of the experiments, in each of those.
PointSet read_point_of_each_experiment(const Setting& at, const ModelDescription& model) {
  PointSet places;
  for (const Experiment& experiment : model.experiments) {
    Point& point = places.points.emplace_back();
    for (int axis = 0; const Setting& entry : at.list(model.mesh.dimension, "coordinates")) {
      if (entry.is_text() && !experiment.constants.contains(form::uniform_name(entry.text()))) {
        entry.fail_expecting("a number, or a name that is a plain number in every experiment");
      }
      point[axis++] = entry.is_text() ? experiment.constants.at(form::uniform_name(entry.text())) : entry.real();
    }
    places.origins.push_back(fmt::format("{} in the experiment {}", at.origin(), experiment.name));
  }
  return places;
}

void act_only_in(const std::vector<std::int32_t>& experiments, PointSources& sources) {
  constexpr const char* own = "(own experiment)";
  sources.constants[own] = {experiments.begin(), experiments.end()};
  const form::Expr gap =
      form::field(Experiment::number) - form::Expr({.kind = form::Symbol::Kind::constant, .name = own});
  sources.residual.expression = where(less(gap * gap, 0.25), sources.residual.expression, 0);
}

}  // namespace

PointSources read_point_table(const Setting& term, ProblemFile& problem) {
  const SettingsTable table = term.table({"at", "file", "columns", "experiment", "snap", "residual"});
  form::Scope scope = problem.scope;
  scope.has_test_functions = true;
  PointSources sources;
  std::vector<std::string> column;
  if (table.find("file")) {
    column = read_source_file(table, scope, problem, sources);
  } else {
    table.refuse({"columns"}, "this goes with a `file`, and there is none");
    const Setting at = table.at("at", "give a point, a list of them, or a CSV `file`");
    if (!problem.model.experiments.empty() && names_a_constant(at)) {
      table.refuse({"experiment"}, "`at` gives a point for each experiment already");
      sources.places = read_point_of_each_experiment(at, problem.model);
      std::ranges::transform(problem.model.experiments, std::back_inserter(column), &Experiment::name);
    } else {
      sources.places = read_points(at, scope.dimension);
    }
  }
  if (const auto snap = table.find("snap")) sources.places.snap = snap->positive();
  const Setting residual = table.at("residual");
  sources.residual = {form::parse_scalar(read_source(residual, problem), scope), residual.origin()};
  const std::vector<std::int32_t> experiments =
      read_experiment_of_each(table, column, sources.places.origins, problem.model);
  if (!experiments.empty()) act_only_in(experiments, sources);
  return sources;
}

}  // namespace infem
