#include "study/input/observations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/errors.hpp"
#include "study/input/csv/number_columns.hpp"
#include "study/input/csv/table.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

std::vector<std::string> column_names(int dimension, int components) {
  std::vector<std::string> names = {"x", "y", "z"};
  names.resize(dimension);
  for (int i = 0; i < components; ++i) names.push_back(components == 1 ? "value" : fmt::format("value_{}", i));
  return names;
}

void refuse_further_component(const csv::Table& table, int components) {
  if (components == 1 || !table.find_column(fmt::format("value_{}", components))) return;
  throw InputError(fmt::format("{0}: there is a column value_{1}, but the state has only {1} components",
                               table.header_origin(), components));
}

void require_flat(const csv::Table& table, const csv::NumberColumn& z) {
  for (std::size_t row = 0; row < z.size(); ++row) {
    if (z[row].value_or(0) == 0) continue;
    throw InputError(fmt::format("{}: z is {}, but the mesh is 2D; if z is no coordinate, rename its column",
                                 table.origin(row), z[row].value_or(0)));
  }
}

Point sensor_in_row(const csv::Table& table, std::span<const csv::NumberColumn> coordinates, std::size_t row) {
  Point point = {0, 0, 0};
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
    const std::optional<double>& coordinate = coordinates[axis][row];
    if (!coordinate) {
      throw InputError(
          fmt::format("{}: this reading has no {}; fill it in or delete the row", table.origin(row), "xyz"[axis]));
    }
    point[axis] = *coordinate;
  }
  return point;
}

void note_unused_parts(const csv::Table& table, std::span<const std::size_t> used, std::vector<std::string>& notes) {
  std::vector<std::string> ignored;
  std::vector<std::string> with_units;
  for (std::size_t column = 0; column < table.titles().size(); ++column) {
    const std::string& title = table.titles()[column];
    const bool is_used = std::ranges::find(used, column) != used.end();
    if (!is_used && !title.empty()) ignored.push_back(excerpt(title));
    if (is_used && csv::without_unit(title) != title) with_units.push_back(excerpt(title));
  }
  constexpr std::size_t most_listed = 8;
  if (ignored.size() > most_listed) {
    ignored[most_listed - 1] = fmt::format("and {} more", ignored.size() - most_listed + 1);
    ignored.resize(most_listed);
  }
  if (!ignored.empty()) {
    notes.push_back(fmt::format("{}: columns that are not used: {}", table.header_origin(), fmt::join(ignored, ", ")));
  }
  if (!with_units.empty()) {
    notes.push_back(fmt::format("{}: units are not converted: {}", table.header_origin(), fmt::join(with_units, ", ")));
  }
}

/// Loggers write these for "no data", but each is a possible reading too, so it is kept.
void note_placeholder(Observations& observations, int components) {
  const auto found = std::ranges::find_if(observations.values, [](double value) {
    return value == -999 || value == -999.25 || value == -9999 || value == -99999;
  });
  if (found == observations.values.end()) return;
  observations.notes.push_back(
      fmt::format("{}: {} is taken as a reading; if it stands for a missing one, leave such cells empty",
                  observations.sensors.origins[(found - observations.values.begin()) / components], *found));
}

}  // namespace

Observations read_observations(const std::filesystem::path& path, int dimension, int components) {
  const csv::Table table(path, column_names(dimension, components));
  refuse_further_component(table, components);
  std::vector<std::size_t> used = table.required_columns();
  const auto stray_z = dimension == 2 ? table.find_column("z") : std::nullopt;
  if (stray_z) used.push_back(*stray_z);
  const std::vector<csv::NumberColumn> numbers = csv::read_number_columns(table, used);
  if (stray_z) require_flat(table, numbers.back());
  const auto coordinates = std::span(numbers).first(dimension);
  const auto readings = std::span(numbers).subspan(dimension, components);

  Observations result{.sensors = {}, .values = {}, .notes = table.notes()};
  std::vector<std::size_t> skipped;
  for (std::size_t row = 0; row < table.row_count(); ++row) {
    if (!std::ranges::all_of(readings, [&](const csv::NumberColumn& column) { return column[row].has_value(); })) {
      skipped.push_back(row);
      continue;
    }
    result.sensors.points.push_back(sensor_in_row(table, coordinates, row));
    result.sensors.origins.push_back(table.origin(row));
    for (const csv::NumberColumn& column : readings) result.values.push_back(column[row].value_or(0));
  }
  if (result.values.empty()) {
    throw InputError(table.header_origin() + (skipped.empty() ? ": there are no rows of data below this header"
                                                              : ": every row below this header lacks a reading"));
  }
  if (!skipped.empty()) {
    result.notes.push_back(fmt::format("{}: skipped {} of {} rows, starting with this one, for a missing {}",
                                       table.origin(skipped.front()), skipped.size(), table.row_count(),
                                       components == 1 ? "reading" : "component"));
  }
  note_unused_parts(table, used, result.notes);
  note_placeholder(result, components);
  return result;
}

}  // namespace infem
