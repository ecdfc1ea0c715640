#include "study/input/pixels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "model/given/coverage.hpp"
#include "study/input/grid_arrays.hpp"
#include "study/input/grid_file.hpp"
#include "study/input/selections.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

constexpr double max_pixels = 4e6;

std::size_t crossing_count(const std::vector<std::vector<double>>& lines, const Setting& source) {
  double count = 1;
  for (const std::vector<double>& along : lines) count *= static_cast<double>(along.size());
  if (count > max_pixels) {
    source.fail(fmt::format("the grid has {:.0f} points, and the limit is {:.0f}; crop or thin it", count, max_pixels));
  }
  return static_cast<std::size_t>(count);
}

std::vector<std::optional<Point>> on_surface(const Coverage& coverage, const Selection& faces,
                                             std::vector<std::vector<double>> lines) {
  const std::array falls = {lines[0].back() < lines[0].front(), lines[1].back() < lines[1].front()};
  for (std::vector<double>& along : lines) std::ranges::sort(along);
  std::vector<std::optional<Point>> points = coverage.seen_from_above(faces, lines[0], lines[1]);
  if (falls[0]) std::ranges::reverse(points);
  for (auto row = points.begin(); falls[0] != falls[1] && row != points.end(); row += std::ssize(lines[1])) {
    std::reverse(row, row + std::ssize(lines[1]));
  }
  return points;
}

}  // namespace

Pixels::Pixels(const SettingsTable& table, int components, ProblemFile& problem) : components_(components) {
  const Setting source = table.find("grid") ? table.at("grid") : table.at("axes");
  std::vector<double> values;
  if (source.key() == "grid") {
    values = read_files(table, problem);
  } else {
    lines_ = read_grid_lines(source, problem.model.mesh.dimension);
  }
  const std::vector<std::optional<Point>> points = locate(table, source, problem);
  std::size_t beside = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const auto own =
        values.empty() ? std::span<const double>() : std::span(values).subspan(i * components_, components_);
    if (!own.empty() && std::ranges::all_of(own, [](double value) { return std::isnan(value); })) continue;
    beside += points[i] ? 0 : 1;
    if (!points[i]) continue;
    kept_.push_back(i);
    places_.points.push_back(*points[i]);
    file_values_.insert(file_values_.end(), own.begin(), own.end());
  }
  const char* part = table.find("on") ? "what `on` names" : "the mesh";
  if (kept_.empty()) {
    const MeshSource& mesh = problem.model.mesh;
    source.fail(fmt::format(
        "no point of the grid with a value lies on {}; the grid spans [{}, {}] x [{}, {}], and the mesh [{}, {}] x "
        "[{}, {}]; check the units and the order of the coordinates",
        part, lines_[0].front(), lines_[0].back(), lines_[1].front(), lines_[1].back(), mesh.lower[0], mesh.upper[0],
        mesh.lower[1], mesh.upper[1]));
  }
  if (beside > 0) {
    problem.notes.push_back(fmt::format("{}: left out {} of {} points, which do not lie on {}", source.origin(), beside,
                                        beside + kept_.size(), part));
  }
  places_.origins.assign(kept_.size(), source.origin());
}

std::vector<double> Pixels::read_files(const SettingsTable& table, ProblemFile& problem) {
  const Setting given = table.at("grid");
  const std::vector<Setting> files = given.one_or_more();
  if (files.size() != components_) {
    given.fail(fmt::format("expected a file for each of the {} components that are observed, but found {}", components_,
                           files.size()));
  }
  const ColumnTitles titles = read_column_titles(table.find("columns"), {"x", "y", "z", "value"});
  std::vector<double> values;
  for (std::size_t component = 0; component < components_; ++component) {
    const Grid grid =
        read_grid(read_path(files[component], problem), problem.model.mesh.dimension, titles, problem.notes);
    const std::vector<std::vector<double>> lines(grid.lines.begin(),
                                                 grid.lines.end() - (grid.lines[2].empty() ? 1 : 0));
    if (component > 0 && lines != lines_) files[component].fail("this grid has other lines than the first");
    lines_ = lines;
    values.resize(crossing_count(lines_, given) * components_);
    const std::size_t nx = lines[0].size(), ny = lines[1].size(), nz = grid.values.size() / (nx * ny);
    for (std::size_t i = 0; i < grid.values.size(); ++i) {
      values[((i % nx * ny + i / nx % ny) * nz + i / (nx * ny)) * components_ + component] = grid.values[i];
    }
  }
  return values;
}

std::vector<std::optional<Point>> Pixels::locate(const SettingsTable& table, const Setting& source,
                                                 ProblemFile& problem) const {
  std::vector<Point> points(crossing_count(lines_, source));
  const bool is_map = std::ssize(lines_) < problem.model.mesh.dimension;
  const auto on = table.find("on");
  const std::vector<GivenName> all = {{"all", source.origin()}};
  const Selection part =
      select_named(on ? read_part_names(*on) : all, is_map ? Parts::outer_faces : Parts::cells, problem);
  const Coverage coverage(problem.model.mesh, problem.model.known, source.origin());
  if (is_map) return on_surface(coverage, part, lines_);
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (std::size_t axis = lines_.size(), rest = i; axis-- > 0; rest /= lines_[axis].size()) {
      points[i][axis] = lines_[axis][rest % lines_[axis].size()];
    }
  }
  return coverage.within(part, points);
}

std::vector<double> Pixels::select(const Setting& array, std::size_t experiments, std::size_t times) const {
  const auto given = array.array(true);
  std::vector<std::size_t> wanted = {experiments}, found = given->shape;
  for (const std::vector<double>& along : lines_) wanted.push_back(along.size());
  wanted.insert(wanted.end(), {times, components_});
  std::erase(wanted, 1);
  std::erase(found, 1);
  if (found != wanted) {
    array.fail(fmt::format("the axes need {} values, indexed {}[x][y]{}{}{}, but found {}{}", fmt::join(wanted, " by "),
                           experiments > 1 ? "[experiment]" : "", lines_.size() == 3 ? "[z]" : "",
                           times > 1 ? "[time]" : "", components_ > 1 ? "[component]" : "",
                           found.empty() ? "one" : fmt::to_string(fmt::join(found, " by ")),
                           std::ranges::is_permutation(found, wanted) ? "; transpose them" : ""));
  }
  const std::size_t width = times * components_, of_experiment = given->values.size() / experiments;
  std::vector<double> values;
  for (std::size_t experiment = 0; experiment < experiments; ++experiment) {
    for (const std::size_t crossing : kept_) {
      const auto own = std::span(given->values).subspan(experiment * of_experiment + crossing * width, width);
      values.insert(values.end(), own.begin(), own.end());
    }
  }
  return values;
}

}  // namespace infem
