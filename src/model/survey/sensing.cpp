#include "model/survey/sensing.hpp"

#include <fmt/format.h>

#include <cmath>

#include "infem/errors.hpp"

namespace infem {

Sensing::Sensing(const ModelDescription& model, const ModelMesh& mesh, const ParameterSpace& parameters,
                 const Variables& variables, Reporter& reporter)
    : schedule_(model),
      stations_(schedule_.stations(), mesh, parameters, variables, model.pde.quadrature_degree, reporter) {}

void Sensing::require_finite(std::span<const double> readings) const {
  const auto bad = std::ranges::find_if(readings, [](double value) { return !std::isfinite(value); });
  if (bad == readings.end()) return;
  throw InputError(
      fmt::format("{}: this is {} at a sensor; look for a division by zero, or the root or logarithm of a number that "
                  "is not positive",
                  schedule_.set_of(bad - readings.begin()).observed.origin, *bad));
}

void Sensing::read(Read method, const Moment& moment, std::span<double> readings) const {
  const auto shares = schedule_.shares(moment.experiment, moment.step);
  if (shares.empty()) return;
  const std::vector<double> channels = (stations_.*method)(moment.at);
  for (const auto& [reading, channel, weight] : shares) readings[reading] += weight * channels[channel];
}

void Sensing::pull(Pull method, const Moment& moment, std::span<const double> weights, Loads& loads) const {
  const auto shares = schedule_.shares(moment.experiment, moment.step);
  if (std::ranges::all_of(shares, [&](const Schedule::Share& share) { return weights[share.reading] == 0; })) return;
  std::vector<double> channels(schedule_.channel_count());
  for (const auto& [reading, channel, weight] : shares) channels[channel] += weight * weights[reading];
  (stations_.*method)(loads, moment.at, channels);
}

void Sensing::add_values(const Moment& moment, std::span<double> readings) const {
  read(&Observations::values, moment, readings);
}

void Sensing::add_increments(const Moment& moment, std::span<double> readings) const {
  read(&Observations::increments, moment, readings);
}

void Sensing::add_transpose(const Moment& moment, std::span<const double> weights, Loads& loads) const {
  pull(&Observations::add_transpose, moment, weights, loads);
}

void Sensing::add_curvature(const Moment& moment, std::span<const double> weights, Loads& loads) const {
  pull(&Observations::add_curvature, moment, weights, loads);
}

}  // namespace infem
