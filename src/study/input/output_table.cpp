#include <fmt/format.h>

#include <cmath>

#include "study/input/expression_settings.hpp"
#include "study/input/occasions.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

constexpr double max_grid_points = 4e6;
constexpr int max_frames = 100'000;

std::vector<Point> read_output_grid(const Setting& grid, const MeshSource& mesh) {
  const SettingsTable table = grid.table({"points", "lower", "upper"});
  const auto corner = [&](const char* key, const Point& of_mesh) {
    return table.find(key) ? read_point(table.at(key), mesh.dimension) : of_mesh;
  };
  const Point lower = corner("lower", mesh.lower), upper = corner("upper", mesh.upper);
  const Setting counts = table.at("points", "give the number of points along each axis");
  std::vector<Point> points(1, Point{});
  for (int axis = 0; const Setting& entry : counts.list(mesh.dimension, "counts, one for each axis")) {
    const int count = entry.integer(1, static_cast<int>(max_grid_points));
    if (static_cast<double>(points.size()) * count > max_grid_points) {
      counts.fail(fmt::format("more than the limit of {:.0f} points", max_grid_points));
    }
    if (upper[axis] < lower[axis]) grid.fail(fmt::format("upper is below lower in {}", "xyz"[axis]));
    if (upper[axis] < mesh.lower[axis] || lower[axis] > mesh.upper[axis]) {
      grid.fail(fmt::format("this is outside the mesh, which spans {} to {} in {}", mesh.lower[axis], mesh.upper[axis],
                            "xyz"[axis]));
    }
    const std::vector<Point> section = std::exchange(points, {});
    for (int i = 0; i < count; ++i) {
      for (Point point : section) {
        point[axis] = std::lerp(lower[axis], upper[axis], count == 1 ? 0.5 : i / (count - 1.0));
        points.push_back(point);
      }
    }
    ++axis;
  }
  return points;
}

Point read_slices(const Setting& slices, const MeshSource& mesh) {
  if (mesh.dimension != 3) slices.fail("the report shows all of a mesh in the plane, so leave this out");
  const Point point = read_point(slices, mesh.dimension);
  for (int axis = 0; axis < mesh.dimension; ++axis) {
    if (point[axis] >= mesh.lower[axis] && point[axis] <= mesh.upper[axis]) continue;
    slices.fail(fmt::format("this is outside the mesh, which spans {} to {} in {}", mesh.lower[axis], mesh.upper[axis],
                            "xyz"[axis]));
  }
  return point;
}

}  // namespace

void read_output_table(const Setting& output, ProblemFile& problem) {
  const SettingsTable table = output.table({"probes", "fields", "grid", "slices", "frames", "experiments"});
  if (const auto probes = table.find("probes"))
    problem.output.probes = read_points(*probes, problem.model.mesh.dimension);
  if (const auto grid = table.find("grid")) problem.output.grid = read_output_grid(*grid, problem.model.mesh);
  if (const auto slices = table.find("slices")) problem.output.slices = read_slices(*slices, problem.model.mesh);
  if (const auto frames = table.find("frames")) {
    if (!problem.model.pde.time) frames->fail("this problem has no time, which a table [time] gives it");
    problem.output.frames = frames->integer(0, max_frames);
  }
  if (const auto names = table.find("experiments"))
    problem.output.experiments = read_experiment_list(*names, problem.model);
  if (const auto fields = table.find("fields")) {
    form::Scope unknowns_only{.dimension = 0, .fields = problem.scope.fields, .definitions = {}};
    for (const Setting& entry : fields->entries()) {
      claim_name(entry, unknowns_only);
      problem.output.fields.emplace_back(entry.key(), read_quantity(entry, problem));
    }
  }
}

}  // namespace infem
