#include <fmt/format.h>

#include <cmath>

#include "study/input/tables.hpp"

namespace infem {
namespace {

/// A count stops growing here, far beyond any memory, so that the memory check refuses it and it never wraps.
constexpr std::int64_t saturated_cells = std::int64_t{1} << 56U;

std::int64_t refined(std::int64_t cells, std::int64_t times) {
  for (; times > 0 && cells < saturated_cells; --times) cells *= 2;
  return std::min(cells, saturated_cells);
}

void check_element(const Setting& element, int dimension) {
  const int its_dimension = element.choice<int>({{"quadrilateral", 2}, {"hexahedron", 3}}, {"triangle", "tetrahedron"});
  if (its_dimension == dimension) return;
  element.fail(fmt::format("a {} needs {} numbers in mesh.box.cells, but there are {}", element.text(), its_dimension,
                           dimension));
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

}  // namespace

Point read_point(const Setting& point, int dimension) {
  const std::vector<Setting> coordinates = point.list(dimension, "coordinates");
  Point result = {0, 0, 0};
  std::ranges::transform(coordinates, result.begin(), &Setting::real);
  return result;
}

void read_mesh_table(const Setting& mesh, ProblemFile& problem) {
  const SettingsTable table = mesh.table({"box", "refine"}, {"file"});
  const SettingsTable box_table =
      table.at("box", "write box = { cells = [32, 32] }, say").table({"cells", "element", "lower", "upper"});
  const auto refine = table.find("refine");
  const std::int64_t refinements = refine ? refine->large_integer(0) : 0;

  const Setting cells = box_table.at("cells");
  const std::vector<Setting> counts = cells.one_or_more();
  if (counts.size() != 2 && counts.size() != 3) cells.fail_expecting("a list of 2 or 3 counts, one for each axis");
  Box& box = problem.model.mesh;
  box.dimension = static_cast<int>(counts.size());
  for (int axis = 0; axis < box.dimension; ++axis)
    box.cells[axis] = refined(counts[axis].large_integer(1), refinements);
  if (const auto element = box_table.find("element")) check_element(*element, box.dimension);
  read_corners(box_table, box);
  problem.scope.dimension = box.dimension;
}

}  // namespace infem
