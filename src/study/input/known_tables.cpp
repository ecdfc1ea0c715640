#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "mesh/files/limits.hpp"
#include "mesh/root_mesh.hpp"
#include "study/input/grid_arrays.hpp"
#include "study/input/grid_file.hpp"
#include "study/input/tables.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

void read_array(const Setting& array, const MeshSource& mesh, KnownField& field) {
  if (mesh.root() == nullptr) array.fail("a box has no arrays; name a mesh.file, or read a grid");
  std::vector<std::string> names;
  int matches = 0;
  for (const bool of_cells : {false, true}) {
    const auto& arrays = of_cells ? mesh.root()->cell_data : mesh.root()->point_data;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      names.push_back(excerpt(arrays[i].name));
      if (arrays[i].name != array.text()) continue;
      field.source = KnownField::MeshArray{of_cells, i};
      field.components = arrays[i].components;
      ++matches;
    }
  }
  if (matches > 1) array.fail("the mesh has several arrays of this name; rename all but one");
  if (matches == 1) return;
  array.fail(fmt::format("the mesh has no array {}; it has {}", excerpt(array.text()),
                         names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "))));
}

std::vector<Grid> read_grids(const SettingsTable& table, const Setting& source, ProblemFile& problem) {
  const int dimension = problem.model.mesh.dimension;
  if (source.key() == "values") {
    return read_grid_arrays(table.at("axes", "give the coordinates of the values along each axis"), source, dimension);
  }
  const ColumnTitles titles = read_column_titles(table.find("columns"), {"x", "y", "z", "value"});
  std::vector<Grid> grids;
  grids.push_back(read_grid(read_path(source, problem), dimension, titles, problem.notes));
  return grids;
}

void read_on_grid(const SettingsTable& table, const Setting& source, KnownField& field, ProblemFile& problem) {
  const auto method = table.find("interpolation");
  const bool is_nearest = method && method->choice<bool>({{"linear", false}, {"nearest", true}});
  const auto grids = std::make_shared<std::vector<Grid>>(read_grids(table, source, problem));
  for (Grid& grid : *grids) grid.is_nearest = is_nearest;
  field.components = static_cast<int>(grids->size());
  // The nearest value jumps, which a continuous field would smear.
  field.source = KnownField::OnGrid{grids, is_nearest ? 0 : problem.sampling_order()};
}

void read_from_function(const SettingsTable& table, const Setting& source, KnownField& field, int state_order) {
  if (source.is_function() || source.is_text()) source.fail("this is an expression; name it in pde.define instead");
  const auto order = table.find("order");
  field.source = KnownField::FromFunction{std::make_shared<api::NodeFunction>(source.node_function()),
                                          {order ? order->integer(0, 4) : state_order}};
  if (const auto components = table.find("components")) {
    field.components = components->integer(1, mesh_files::max_components);
  }
}

/// The one key that says where the values come from. Keys that go with another are refused.
Setting known_source_key(const SettingsTable& table) {
  static const std::vector<std::pair<std::string, Names>> companions = {{"array", {}},
                                                                        {"grid", {"columns", "interpolation"}},
                                                                        {"values", {"axes", "interpolation"}},
                                                                        {"function", {"order", "components"}}};
  for (const auto& [key, allowed] : companions) {
    const auto source = table.find(key);
    if (!source) continue;
    for (const Setting& entry : table.self().entries()) {
      if (entry.key() == key || std::ranges::count(allowed, entry.key()) > 0) continue;
      entry.fail(fmt::format("this does not go with `{}`, which is given too", key));
    }
    return *source;
  }
  return table.at(table.find("axes") ? "values" : "grid",
                  "name a file with a `grid` or an `array` of the mesh, or give `axes` and `values`");
}

}  // namespace

void read_known_tables(const std::optional<Setting>& known, ProblemFile& problem) {
  const auto add = [&](const KnownField& field) {
    problem.scope.known_fields[field.name] = field.components;
    problem.model.known.push_back(field);
  };
  constexpr const char* cell_size = "cell_size";
  if (!problem.scope.fields.contains(cell_size)) add({cell_size, cell_size, KnownField::CellSize{}});
  for (const Setting& entry : known ? known->entries() : std::vector<Setting>()) {
    if (!entry.is_table()) entry.fail("give the field a name, as in [known.porosity], and put its keys below that");
    claim_name(entry, problem.scope);
    const SettingsTable table =
        entry.table({"array", "grid", "columns", "axes", "values", "interpolation", "function", "order", "components"});
    KnownField field{entry.key(), entry.origin(), {}};
    if (const Setting source = known_source_key(table); source.key() == "array") {
      read_array(source, problem.model.mesh, field);
    } else if (source.key() == "function") {
      read_from_function(table, source, field, problem.sampling_order());
    } else {
      read_on_grid(table, source, field, problem);
    }
    add(field);
  }
}

}  // namespace infem
