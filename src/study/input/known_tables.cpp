#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "mesh/root_mesh.hpp"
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

KnownField::OnGrid read_on_grid(const SettingsTable& table, ProblemFile& problem) {
  const int dimension = problem.model.mesh.dimension;
  const ColumnTitles titles = read_column_titles(table.find("columns"), {"x", "y", "z", "value"});
  const Setting file = table.at("grid", "name a file with a grid, or an `array` of the mesh's file");
  Grid grid = read_grid(read_path(file, problem), dimension, titles, problem.notes);
  if (const auto method = table.find("interpolation")) {
    grid.is_nearest = method->choice<bool>({{"linear", false}, {"nearest", true}});
  }
  // The nearest value jumps, which a continuous field would smear.
  const int order = grid.is_nearest ? 0 : problem.model.pde.state.order;
  return {std::make_shared<Grid>(std::move(grid)), order};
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
    const SettingsTable table = entry.table({"array", "grid", "columns", "interpolation"});
    KnownField field{entry.key(), entry.origin(), {}};
    if (const auto array = table.find("array")) {
      table.refuse({"grid", "columns", "interpolation"}, "this is for a grid, but `array` is given too");
      read_array(*array, problem.model.mesh, field);
    } else {
      field.source = read_on_grid(table, problem);
    }
    add(field);
  }
}

}  // namespace infem
