#include "study/output/sensor_tables.hpp"

#include <fmt/format.h>

#include <cmath>
#include <functional>

#include "model/noise/noise.hpp"
#include "study/output/result_folder.hpp"

namespace infem {
namespace {

/// Quoted, and behind an apostrophe if a spreadsheet would run it as a formula.
std::string text_cell(const std::string& text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

void add_coordinates(std::vector<Quantity>& columns, const std::vector<Point>& points, int dimension,
                     const char* suffix) {
  for (int axis = 0; axis < dimension && !points.empty(); ++axis) {
    Quantity& column = columns.emplace_back(fmt::format("{}{}", "xyz"[axis], suffix));
    for (const Point& point : points) column.values.push_back(point[axis]);
  }
}

struct TextColumn {
  const char* title;
  std::function<const std::string&(std::size_t row)> cell;
};

std::string table_csv(std::size_t rows, const std::vector<TextColumn>& texts, const std::vector<Quantity>& quantities) {
  std::string text;
  for (const TextColumn& column : texts) text += fmt::format("{},", column.title);
  const auto out = std::back_inserter(text);
  for (const auto& [name, values] : quantities) {
    const std::size_t components = values.size() / rows;
    for (std::size_t i = 0; i < components; ++i) {
      fmt::format_to(out, "{}{},", name, components == 1 ? "" : fmt::format("_{}", i));
    }
  }
  // A column and not a comment line, which many readers of CSV would take for the header.
  fmt::format_to(out, "{}\n", format_key);
  for (std::size_t row = 0; row < rows; ++row) {
    for (const TextColumn& column : texts) text += text_cell(column.cell(row)) + ',';
    for (const auto& [name, values] : quantities) {
      const std::size_t components = values.size() / rows;
      for (const double value : std::span(values).subspan(row * components, components)) {
        if (std::isfinite(value)) fmt::format_to(out, "{}", value);
        text += ',';
      }
    }
    fmt::format_to(out, "{}\n", result_format);
  }
  return text;
}

}  // namespace

std::vector<Quantity> reading_quantities(const Readings& readings) { return {{"value", readings.values}}; }

std::vector<Quantity> fit_quantities(const Readings& readings, const std::vector<double>& predicted) {
  std::vector<double> residuals;
  for (std::size_t i = 0; i < predicted.size(); ++i) residuals.push_back(readings.values[i] - predicted[i]);
  return {{"observed", readings.values},
          {"predicted", predicted},
          {"residual", std::move(residuals)},
          {"standardized_residual", standardized_residuals(readings, predicted)}};
}

std::string sensor_csv(const ProblemFile& file, std::size_t set, const std::vector<Quantity>& of_all_readings) {
  const SensorSet& sensors = file.model.sensors[set];
  std::size_t first = 0;
  for (std::size_t earlier = 0; earlier < set; ++earlier) first += file.model.sensors[earlier].reading_count();
  std::vector<Quantity> columns;
  add_coordinates(columns, sensors.places.points, file.model.mesh.dimension, "");
  add_coordinates(columns, sensors.ends, file.model.mesh.dimension, "_end");
  if (!sensors.times.empty()) columns.push_back({"t", sensors.times});
  for (const auto& [name, values] : of_all_readings) {
    const auto own = std::span(values).subspan(first, sensors.reading_count());
    columns.push_back({name, {own.begin(), own.end()}});
  }
  std::vector<TextColumn> texts;
  if (const auto& labels = file.sets[set].labels; !labels.empty()) {
    texts.push_back({"name", [&](std::size_t row) -> auto& { return labels[row]; }});
  }
  if (!sensors.experiments.empty()) {
    texts.push_back({"experiment",
                     [&](std::size_t row) -> auto& { return file.model.experiments[sensors.experiments[row]].name; }});
  }
  return table_csv(sensors.size(), texts, columns);
}

std::string grid_csv(const std::vector<Point>& points, int dimension, const std::vector<Quantity>& quantities) {
  std::vector<Quantity> columns;
  add_coordinates(columns, points, dimension, "");
  columns.insert(columns.end(), quantities.begin(), quantities.end());
  return table_csv(points.size(), {}, columns);
}

}  // namespace infem
