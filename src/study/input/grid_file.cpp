#include "study/input/grid_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "infem/errors.hpp"
#include "study/input/csv/table.hpp"
#include "study/input/number_words.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

constexpr double max_grid_values = 1e8;

bool is_raster_key(std::string_view word) {
  constexpr auto keys = std::to_array<std::string_view>(
      {"ncols", "nrows", "xllcorner", "yllcorner", "xllcenter", "yllcenter", "cellsize", "dx", "dy", "nodata_value"});
  return std::ranges::find(keys, lower_case(word)) != keys.end();
}

std::vector<double> raster_lines(const std::map<std::string, double>& header, const NumberWords& words,
                                 const std::string& axis, const std::string& count_key) {
  const auto entry = [&](const std::string& key, const std::string& other) {
    if (!header.contains(key) && !header.contains(other)) words.fail("the raster's header has no " + key);
    return header.at(header.contains(key) ? key : other);
  };
  const double count = entry(count_key, count_key), spacing = entry("cellsize", "d" + axis);
  if (!(count >= 1 && count <= max_grid_values && count == std::floor(count) && spacing > 0)) {
    words.fail(fmt::format("the raster's header gives {} = {} with a cell size of {}", count_key, count, spacing));
  }
  const double first =
      entry(axis + "llcorner", axis + "llcenter") + (header.contains(axis + "llcorner") ? spacing / 2 : 0);
  std::vector<double> lines(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < lines.size(); ++i) lines[i] = first + spacing * static_cast<double>(i);
  return lines;
}

Grid read_raster(NumberWords& words) {
  std::map<std::string, double> header;
  while (is_raster_key(words.peek())) {
    const std::string key = lower_case(words.take());
    header[key] = words.number();
  }
  Grid grid{{raster_lines(header, words, "x", "ncols"), raster_lines(header, words, "y", "nrows")}, {}};
  const std::size_t columns = grid.lines[0].size(), rows = grid.lines[1].size();
  if (static_cast<double>(columns * rows) > max_grid_values) {
    words.fail(fmt::format("the raster has more than the limit of {:.0f} values", max_grid_values));
  }
  const double no_data = header.contains("nodata_value") ? header["nodata_value"] : -9999;
  grid.values.resize(columns * rows);
  for (std::size_t i = 0; i < grid.values.size(); ++i) {  // the northern row comes first
    const double value = words.number();
    // The header and the cells may print a single-precision marker with different digits.
    const bool is_missing = std::abs(value - no_data) <= 1e-6 * std::abs(no_data);
    grid.values[(rows - 1 - i / columns) * columns + i % columns] = is_missing ? NAN : value;
  }
  if (!words.peek().empty()) {
    words.fail(fmt::format("there are more than the header's {} by {} values; write numbers with decimal points",
                           columns, rows));
  }
  return grid;
}

/// The distinct coordinates, where those that differ by rounding count as one.
std::vector<double> distinct_lines(const std::vector<Point>& points, int axis) {
  std::vector<double> lines;
  for (const Point& point : points) lines.push_back(point[axis]);
  std::ranges::sort(lines);
  const double same = 1e-6 * (lines.back() - lines.front());
  lines.erase(std::ranges::unique(lines, [&](double a, double b) { return std::abs(b - a) <= same; }).begin(),
              lines.end());
  return lines;
}

Grid read_grid_table(const std::filesystem::path& path, int dimension, const ColumnTitles& titles,
                     std::vector<std::string>& notes) {
  // Without z, the values hold at every depth.
  if (dimension == 3 && !titles.contains("z")) {
    const csv::Table table(path, {title_of("x", titles), title_of("y", titles)});
    if (!table.find_column("z")) dimension = 2;
  }
  const SensorRows rows = read_observations(path, dimension, 1, {.titles = titles});
  notes.insert(notes.end(), rows.notes.begin(), rows.notes.end());
  const std::vector<Point>& points = rows.sensors.points;
  Grid grid;
  double crossings = 1;
  for (int axis = 0; axis < dimension; ++axis) {
    grid.lines[axis] = distinct_lines(points, axis);
    crossings *= static_cast<double>(grid.lines[axis].size());
  }
  if (crossings > 4 * static_cast<double>(points.size() + rows.skipped)) {
    throw InputError(
        fmt::format("{}: these {} points are scattered: they have {} different x and {} different y; "
                    "interpolate them onto a grid first",
                    path.string(), points.size(), grid.lines[0].size(), grid.lines[1].size()));
  }
  grid.values.assign(static_cast<std::size_t>(crossings), NAN);
  for (std::size_t row = 0; row < points.size(); ++row) {
    std::size_t index = 0;
    for (int axis = dimension - 1; axis >= 0; --axis) {
      const std::vector<double>& lines = grid.lines[axis];
      index = index * lines.size() + (std::ranges::upper_bound(lines, points[row][axis]) - lines.begin() - 1);
    }
    if (!std::isnan(std::exchange(grid.values[index], rows.values[row]))) {
      throw InputError(rows.sensors.origins[row] + ": an earlier row has the same coordinates; keep one of them");
    }
  }
  return grid;
}

}  // namespace

Grid read_grid(const std::filesystem::path& path, int dimension, const ColumnTitles& titles,
               std::vector<std::string>& notes) {
  if (NumberWords words(path); is_raster_key(words.peek())) return read_raster(words);
  return read_grid_table(path, dimension, titles, notes);
}

}  // namespace infem
