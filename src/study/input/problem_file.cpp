#include "study/input/problem_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "form/lexer.hpp"
#include "infem/errors.hpp"
#include "model/mesh_size.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/overrides.hpp"
#include "study/input/tables.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

void set_folder(TomlValue& value, const std::filesystem::path& folder) {
  if (value.type == TomlValue::Type::text) value.folder = folder;
  for (TomlValue& child : value.children) set_folder(child, folder);
}

SettingsTable top_table(const TomlValue& document) {
  return Setting(document).table({"mesh", "known", "table", "state", "parameter", "pde", "time", "experiments", "prior",
                                  "data", "misfit", "map", "laplace", "predict", "mcmc", "solver", "output"});
}

}  // namespace

ParameterValue ProblemFile::parameter_value(const std::vector<std::string>& arguments, const std::string& option,
                                            ParameterValue value) const {
  for (std::string_view text : arguments) {
    const std::size_t equals = text.find('=');
    std::string_view name = trimmed(text.substr(0, equals));
    if (equals == std::string_view::npos || !form::is_identifier(name)) name = {};
    if (!name.empty()) text.remove_prefix(equals + 1);
    if (trimmed(text).starts_with('{')) {
      throw InputError(
          fmt::format("{0}: give a table by region a name, as in --set 'pde.define.layers={{...}}' {0} {1}{2}layers",
                      option, name, name.empty() ? "" : "="));
    }
    bool is_known = false;
    for (std::size_t i = 0; i < model.parameters.size(); ++i) {
      if (!name.empty() && name != model.parameters[i].name) continue;
      value[i] = parameter_field_value({std::string(text), option}, model.parameters[i].components, scope);
      is_known = true;
    }
    if (!is_known) throw InputError(fmt::format("{}: there is no parameter {}", option, excerpt(name)));
  }
  return value;
}

ParameterValue ProblemFile::prior_mean() const {
  ParameterValue mean;
  for (const ParameterDescription& parameter : model.parameters) mean.push_back(parameter.prior.mean);
  return mean;
}

std::vector<std::string> ProblemFile::state_names() const {
  std::vector<std::string> names;
  std::ranges::transform(model.pde.states, std::back_inserter(names), &StateDescription::name);
  return names;
}

int ProblemFile::sampling_order() const { return std::clamp(highest_order(model.pde.states), 1, 4); }

TomlValue read_document(const std::filesystem::path& path, const std::vector<std::string>& overrides) {
  TomlValue document = read_toml_file(path);
  for (const std::string& assignment : overrides) apply_override(document, assignment);
  set_folder(document, path.parent_path());
  static_cast<void>(top_table(document));
  return document;
}

ProblemFile read_problem(const TomlValue& document, Purpose purpose) {
  const SettingsTable file = top_table(document);
  const auto required = [&](std::string_view table) {
    return file.at(table,
                   "a problem needs the tables [mesh], [state.NAME], [parameter.NAME], [pde], [prior] and [data]");
  };
  const bool inverts = purpose == Purpose::inversion;

  ProblemFile problem;
  read_mesh_table(required("mesh"), problem);
  const Setting state = required("state");
  read_field_tables(state, required("parameter"), problem);
  read_known_tables(file.find("known"), problem);
  if (const auto tables = file.find("table")) read_curve_tables(*tables, problem);
  if (const auto time = file.find("time")) read_time_steps(*time, problem);
  if (const auto experiments = file.find("experiments")) read_experiment_tables(*experiments, problem);
  read_names(required("mesh"), required("pde"), problem);
  read_parameter_places(required("parameter"), problem);
  read_pde_table(required("pde"), problem);
  if (const auto time = file.find("time")) read_time_scheme(*time, problem);
  if (inverts || file.find("prior")) read_prior_table(required("prior"), problem);
  problem.has_priors = purpose != Purpose::forward_solve && file.find("prior");
  if (!problem.has_priors) keep_only_prior_means(problem);
  const auto map = file.find("map");
  if (map) read_map_table(*map, problem);
  if (const auto laplace = file.find("laplace")) read_laplace_table(*laplace, problem);
  if (const auto mcmc = file.find("mcmc")) read_mcmc_table(*mcmc, problem);
  if (const auto solver = file.find("solver")) read_solver_table(*solver, problem);
  if (const auto output = file.find("output")) read_output_table(*output, problem);
  if (const auto predict = file.find("predict")) read_predict_table(*predict, problem);
  // Last, so that a slip in the problem file is reported without waiting for a large data file.
  const bool needs_data = inverts && (problem.map || problem.mcmc || !problem.predict);
  if (needs_data || file.find("data")) read_data_table(required("data"), inverts, problem);
  if (problem.map && !(map && std::ranges::count(map->entries(), "max_iterations", &Setting::key) > 0)) {
    problem.map = usual_map_options(problem, *problem.map);  // now that the noise is known
  }
  if (const auto misfit = file.find("misfit")) read_misfit(*misfit, problem);
  return problem;
}

}  // namespace infem
