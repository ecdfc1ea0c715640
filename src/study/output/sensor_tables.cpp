#include "study/output/sensor_tables.hpp"

#include <fmt/format.h>

#include <functional>
#include <iterator>
#include <vector>

#include "study/output/result_folder.hpp"

namespace infem {
namespace {

/// One column for each component of the state.
struct Quantity {
  const char* name;
  std::function<double(std::size_t reading)> value;
};

std::string sensor_csv(const ModelDescription& model, const std::vector<Quantity>& quantities) {
  const int components = model.pde.state.components;
  std::string text = model.mesh.dimension == 3 ? "x,y,z," : "x,y,";
  const auto out = std::back_inserter(text);
  for (const Quantity& quantity : quantities) {
    for (int component = 0; component < components; ++component) {
      fmt::format_to(out, "{}{},", quantity.name, components == 1 ? "" : fmt::format("_{}", component));
    }
  }
  // A column and not a comment line, which many readers of CSV would take for the header.
  fmt::format_to(out, "{}\n", format_key);
  for (std::size_t sensor = 0; sensor < model.sensors.points.size(); ++sensor) {
    for (int axis = 0; axis < model.mesh.dimension; ++axis) {
      fmt::format_to(out, "{},", model.sensors.points[sensor][axis]);
    }
    for (const Quantity& quantity : quantities) {
      for (int component = 0; component < components; ++component) {
        fmt::format_to(out, "{},", quantity.value(sensor * components + component));
      }
    }
    fmt::format_to(out, "{}\n", result_format);
  }
  return text;
}

}  // namespace

std::string readings_csv(const ModelDescription& model, const Readings& readings) {
  return sensor_csv(model, {{"value", [&](std::size_t i) { return readings.values[i]; }}});
}

std::string sensor_fit_csv(const ModelDescription& model, const Readings& readings, std::span<const double> predicted) {
  const auto residual = [&](std::size_t i) { return readings.values[i] - predicted[i]; };
  return sensor_csv(model,
                    {{"observed", [&](std::size_t i) { return readings.values[i]; }},
                     {"predicted", [&](std::size_t i) { return predicted[i]; }},
                     {"residual", residual},
                     {"standardized_residual", [&](std::size_t i) { return residual(i) / readings.noise_std; }}});
}

}  // namespace infem
