#include "study/synthetic_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "infem/errors.hpp"
#include "study/input/noise_table.hpp"

namespace infem {

Vector true_parameter(const PdeModel& model, const ProblemFile& file) {
  const auto& request = std::get<SyntheticData>(file.data);
  ParameterValue values = file.prior_mean();
  std::vector<bool> is_given;
  for (const std::optional<FieldValue>& value : request.truth) {
    if (value) values[is_given.size()] = *value;
    is_given.push_back(value.has_value());
  }
  Vector given = model.interpolate_parameter(values);
  if (std::ranges::count(is_given, false) == 0) return given;
  Vector drawn = model.prior().sample(request.truth_key);
  drawn.add(1, model.prior().mean());
  return model.mix_parameters(given, drawn, is_given);
}

Readings add_noise(std::vector<double> exact, const ProblemFile& file) {
  Readings readings{std::move(exact), {}};
  for (std::size_t set = 0; set < file.sets.size(); ++set) {
    const SensorSet& sensors = file.model.sensors[set];
    double largest = 0;
    for (const double value : std::span(readings.values).subspan(readings.noise_std.size(), sensors.reading_count())) {
      largest = std::max(largest, std::abs(value));
    }
    std::vector<double> noise_std = file.sets[set].noise_std;
    if (noise_std.empty()) noise_std = {file.sets[set].relative_noise * largest};
    if (!file.sets[set].noise && !std::isnormal(noise_std.front() * noise_std.front())) {
      throw InputError(fmt::format(
          "{}: the true reading is zero at every sensor, so noise relative to the largest reading has no size; check "
          "the source terms and the boundary values, or give noise_std",
          sensors.observed.origin));
    }
    for (std::size_t i = 0; i < sensors.reading_count(); ++i)
      readings.noise_std.push_back(noise_std[i % noise_std.size()]);
  }
  attach_noise(readings, file);
  readings.values = draw_readings(readings, std::get<SyntheticData>(file.data).noise_key);
  return readings;
}

}  // namespace infem
