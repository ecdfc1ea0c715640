#include "study/input/problem_file.hpp"

#include "study/input/expression_settings.hpp"
#include "study/input/overrides.hpp"
#include "study/input/tables.hpp"

namespace infem {

FieldValue ProblemFile::parameter_value(std::string_view text, const std::string& origin) const {
  return parse_field_value(text, model.pde.parameter.components, scope, origin);
}

ProblemFile read_problem_file(const std::filesystem::path& path, const std::vector<std::string>& overrides) {
  TomlValue document = read_toml_file(path);
  for (const std::string& assignment : overrides) apply_override(document, assignment);
  const SettingsTable file = Setting(document).table(
      {"mesh", "state", "parameter", "pde", "prior", "data", "map", "laplace", "solver", "output"}, {"time", "mcmc"});
  const auto required = [&](std::string_view table) {
    return file.at(table,
                   "a problem needs the tables [mesh], [state.NAME], [parameter.NAME], [pde], [prior] and [data]");
  };

  ProblemFile problem;
  read_mesh_table(required("mesh"), path.parent_path(), problem);
  const Setting state = required("state");
  read_field_tables(state, required("parameter"), problem);
  read_pde_table(required("pde"), problem);
  read_prior_table(required("prior"), problem);
  if (const auto map = file.find("map")) read_map_table(*map, problem);
  if (const auto laplace = file.find("laplace")) read_laplace_table(*laplace, problem);
  if (const auto solver = file.find("solver")) read_solver_table(*solver, problem);
  if (const auto output = file.find("output")) read_output_table(*output, problem);
  // Last, so that a slip in the problem file is reported without waiting for a large data file.
  read_data_table(required("data"), path.parent_path(), problem);
  return problem;
}

}  // namespace infem
