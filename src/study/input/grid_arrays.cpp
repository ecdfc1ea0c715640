#include "study/input/grid_arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "mesh/files/limits.hpp"

namespace infem {
namespace {

struct GridAxis {
  std::vector<double> lines;  ///< ascending
  bool is_reversed = false;

  [[nodiscard]] std::size_t count() const { return std::max<std::size_t>(1, lines.size()); }
  [[nodiscard]] std::size_t place(std::size_t given) const { return is_reversed ? count() - 1 - given : given; }
};

GridAxis read_grid_axis(const Setting& axis) {
  const auto array = axis.array();
  const auto& [shape, lines] = *array;
  if (shape.size() != 1 || lines.empty()) axis.fail_expecting("a plain list of the coordinates along one axis");
  GridAxis result{lines, lines.back() < lines.front()};
  for (std::size_t i = 1; i < lines.size(); ++i) {
    if (result.is_reversed ? lines[i] < lines[i - 1] : lines[i] > lines[i - 1]) continue;
    axis.fail(fmt::format("the coordinates must all rise or all fall, but [{}] is {} and [{}] is {}", i - 1,
                          lines[i - 1], i, lines[i]));
  }
  if (result.is_reversed) std::ranges::reverse(result.lines);
  return result;
}

/// The components of `values`, whose shape must start with `counts`.
std::size_t grid_components(const Setting& values, const std::vector<std::size_t>& shape,
                            const std::vector<std::size_t>& counts) {
  const auto leading = std::span(shape).first(std::min(shape.size(), counts.size()));
  if (!std::ranges::equal(leading, counts) || shape.size() > counts.size() + 1) {
    values.fail(fmt::format("the axes need {} values, indexed [x][y]{}, but found {}{}", fmt::join(counts, " by "),
                            counts.size() == 3 ? "[z]" : "",
                            shape.empty() ? "one" : fmt::to_string(fmt::join(shape, " by ")),
                            shape != counts && std::ranges::is_permutation(shape, counts) ? "; transpose them" : ""));
  }
  const std::size_t components = shape.size() > counts.size() ? shape.back() : 1;
  if (components < 1 || components > mesh_files::max_components) {
    values.fail(fmt::format("the last index stands for {} components; the limit is 1 to {}", components,
                            mesh_files::max_components));
  }
  return components;
}

std::vector<Setting> axis_settings(const Setting& axes, int dimension) {
  std::vector<Setting> given = axes.list();
  if (given.size() < 2 || std::ssize(given) > dimension) {
    axes.fail_expecting(
        fmt::format("a list of the coordinates along x and along y{}", dimension == 3 ? ", and perhaps z" : ""));
  }
  return given;
}

}  // namespace

std::vector<std::vector<double>> read_grid_lines(const Setting& axes, int dimension) {
  std::vector<std::vector<double>> lines;
  for (const Setting& axis : axis_settings(axes, dimension)) {
    static_cast<void>(read_grid_axis(axis));
    lines.push_back(axis.array()->values);
  }
  return lines;
}

std::vector<Grid> read_grid_arrays(const Setting& axes, const Setting& values, int dimension) {
  const std::vector<Setting> given = axis_settings(axes, dimension);
  std::array<GridAxis, 3> along;
  std::vector<std::size_t> counts;
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    along[axis] = read_grid_axis(given[axis]);
    counts.push_back(along[axis].count());
  }
  const auto array = values.array(true);
  const std::size_t components = grid_components(values, array->shape, counts);
  const auto& [x, y, z] = along;
  std::vector<Grid> grids(components);
  for (Grid& grid : grids) grid = {{x.lines, y.lines, z.lines}, std::vector<double>(array->values.size() / components)};
  auto value = array->values.begin();
  for (std::size_t i = 0; i < x.count(); ++i) {
    for (std::size_t j = 0; j < y.count(); ++j) {
      for (std::size_t k = 0; k < z.count(); ++k) {
        for (Grid& grid : grids) grid.values[(z.place(k) * y.count() + y.place(j)) * x.count() + x.place(i)] = *value++;
      }
    }
  }
  return grids;
}

}  // namespace infem
