#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <system_error>

#include "mesh/files/read_mesh.hpp"
#include "mesh/root_mesh.hpp"
#include "study/input/mesh_arrays.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

/// A count stops growing here, far beyond any memory, so that the memory check refuses it and it never wraps.
constexpr std::int64_t saturated_cells = std::int64_t{1} << 56U;

std::int64_t refined(std::int64_t cells, std::int64_t times) {
  for (; times > 0 && cells < saturated_cells; --times) cells *= 2;
  return std::min(cells, saturated_cells);
}

void read_element(const Setting& element, Box& box) {
  const auto shape = element.choice<Shape>({{"quadrilateral", Shape::quadrilateral},
                                            {"hexahedron", Shape::hexahedron},
                                            {"triangle", Shape::triangle},
                                            {"tetrahedron", Shape::tetrahedron}});
  box.simplices = !is_tensor_product(shape);
  if (dimension_of(shape) == box.dimension) return;
  element.fail(fmt::format("a {} needs {} numbers in mesh.box.cells, but there are {}", element.text(),
                           dimension_of(shape), box.dimension));
}

void read_corners(const SettingsTable& table, Box& box) {
  const auto lower = table.find("lower");
  const auto upper = table.find("upper");
  if (lower) box.lower = read_point(*lower, box.dimension);
  if (upper) box.upper = read_point(*upper, box.dimension);
  if (box.dimension == 2) box.upper[2] = Box().upper[2];  // no zero extent to divide by
  for (int axis = 0; axis < box.dimension; ++axis) {
    const double extent = box.upper[axis] - box.lower[axis];
    if (extent > 0 && std::isfinite(extent)) continue;
    upper.value_or(lower.value_or(table.self()))
        .fail(fmt::format("the box spans {} to {} in {}; upper must be above lower, by a finite length",
                          box.lower[axis], box.upper[axis], "xyz"[axis]));
  }
}

Box read_box(const Setting& setting, std::int64_t refinements) {
  const SettingsTable table = setting.table({"cells", "element", "lower", "upper"});
  const Setting cells = table.at("cells");
  const std::vector<Setting> counts = cells.one_or_more();
  if (counts.size() != 2 && counts.size() != 3) cells.fail_expecting("a list of 2 or 3 counts, one for each axis");
  Box box;
  box.dimension = static_cast<int>(counts.size());
  for (int axis = 0; axis < box.dimension; ++axis)
    box.cells[axis] = refined(counts[axis].large_integer(1), refinements);
  if (const auto element = table.find("element")) read_element(*element, box);
  read_corners(table, box);
  return box;
}

/// `source` is the key `file`, `text` or `vertices` of `table`.
RootMesh read_root_mesh(const SettingsTable& table, const Setting& source, ProblemFile& problem) {
  std::string name = source.key() == "vertices" ? table.self().origin() : source.origin();
  if (source.key() == "file") name = read_path(source, problem);
  std::vector<std::string> markers;
  if (const auto files = table.find("markers")) {
    for (const Setting& file : files->one_or_more()) markers.push_back(read_path(file, problem));
  }
  const mesh_files::MeshData data = source.key() == "vertices" ? read_mesh_arrays(table)
                                    : source.key() == "text" ? mesh_files::read_mesh_text(name, source.text(), markers)
                                                             : mesh_files::read_mesh(name, markers);
  for (const std::string& note : data.notes) problem.notes.push_back(fmt::format("{}: {}", name, note));
  return to_root_mesh(data);
}

/// The one key that says what the mesh is made from. Keys that go with another are refused.
Setting mesh_source_key(const SettingsTable& table) {
  std::optional<Setting> source;
  for (const char* key : {"box", "file", "text", "vertices"}) {
    const auto given = table.find(key);
    if (given && source) given->fail(fmt::format("{} is given too; keep one of them", source->path()));
    if (given) source = given;
  }
  if (!table.find("file") && !table.find("text")) {
    table.refuse({"markers"}, "markers belong to a mesh.file, and there is none");
  }
  if (!table.find("vertices")) {
    table.refuse({"cells"}, "this goes with mesh.vertices; for a box, write box = { cells = [32, 32] }, say");
    table.refuse({"point_data", "cell_data"}, "this goes with mesh.vertices and mesh.cells");
    for (const char* key : {"regions", "boundaries", "interfaces"}) {
      for (const Setting& part : listed_parts(table, key)) {
        part.fail("expected a condition on the coordinates, such as \"x < 0.5\"; a list goes with mesh.vertices");
      }
    }
  }
  return source ? *source
                : table.at("box", "write box = { cells = [32, 32] }, say, or give a file, or vertices and cells");
}

}  // namespace

std::filesystem::path read_path(const Setting& file, ProblemFile& problem) {
  if (file.text().empty() || file.text().find('\0') != std::string::npos) file.fail_expecting("the name of a file");
  std::filesystem::path path = file.file();
  if (std::error_code error; !exists(path, error) && !error) {
    file.fail(fmt::format("there is no file {}; a path in a problem file is relative to that file", path.string()));
  }
  problem.inputs.push_back(path);
  return path;
}

Point read_point(const Setting& point, int dimension) {
  const std::vector<Setting> coordinates = point.list(dimension, "coordinates");
  Point result = {0, 0, 0};
  std::ranges::transform(coordinates, result.begin(), &Setting::real);
  return result;
}

PointSet read_points(const Setting& points, int dimension) {
  PointSet result;
  if (!points.is_array()) {
    std::vector<Setting> list = points.list();
    if (!list.empty() && std::ranges::all_of(list, &Setting::is_number)) list = {points};
    for (const Setting& point : list) {
      result.points.push_back(read_point(point, dimension));
      result.origins.push_back(point.origin());
    }
    return result;
  }
  const auto array = points.array();
  if (array->values.empty()) return {};
  if (array->shape.size() == 1) return {{read_point(points, dimension)}, {points.origin()}};
  if (array->shape.size() != 2 || std::cmp_not_equal(array->shape[1], dimension)) {
    points.fail(fmt::format("expected points of {} coordinates each, but found {} numbers", dimension,
                            fmt::join(array->shape, " by ")));
  }
  for (std::size_t i = 0; i < array->shape[0]; ++i) {
    std::copy_n(&array->values[i * dimension], dimension, result.points.emplace_back().begin());
    result.origins.push_back(fmt::format("{}[{}]", points.origin(), i));
  }
  return result;
}

void read_mesh_table(const Setting& mesh, ProblemFile& problem) {
  const SettingsTable table = mesh.table({"box", "file", "markers", "text", "vertices", "cells", "point_data",
                                          "cell_data", "refine", "regions", "boundaries", "interfaces"});
  const auto refine = table.find("refine");
  const std::int64_t refinements = refine ? refine->large_integer(0) : 0;
  if (const Setting source = mesh_source_key(table); source.key() == "box") {
    problem.model.mesh = read_box(source, refinements);
  } else {
    constexpr std::int64_t beyond_any_memory = 56;
    problem.model.mesh = MeshSource(std::make_shared<RootMesh>(read_root_mesh(table, source, problem)),
                                    static_cast<int>(std::min(refinements, beyond_any_memory)));
  }
  problem.scope.dimension = problem.model.mesh.dimension;
}

}  // namespace infem
