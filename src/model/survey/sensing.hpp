#pragma once

#include "model/observations.hpp"
#include "model/survey/schedule.hpp"

namespace infem {

/// The fields of one experiment at the end of one step.
struct Moment {
  int experiment, step;
  const FieldValues& at;
};

/// What each moment adds to the readings, with the derivatives of a `Readout`. Vectors have an entry for each reading.
/// Every method that computes is collective.
class Sensing {
 public:
  Sensing(const ModelDescription& model, const ModelMesh& mesh, const ParameterSpace& parameters,
          const Variables& variables, Reporter& reporter);

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  /// Throws InputError.
  void require_finite(std::span<const double> readings) const;

  void add_values(const Moment& moment, std::span<double> readings) const;
  void add_increments(const Moment& moment, std::span<double> readings) const;
  void add_transpose(const Moment& moment, std::span<const double> weights, Loads& loads) const;
  void add_curvature(const Moment& moment, std::span<const double> weights, Loads& loads) const;

 private:
  using Read = std::vector<double> (Observations::*)(const FieldValues&) const;
  using Pull = void (Observations::*)(Loads&, const FieldValues&, std::span<const double>) const;
  void read(Read method, const Moment& moment, std::span<double> readings) const;
  void pull(Pull method, const Moment& moment, std::span<const double> weights, Loads& loads) const;

  Schedule schedule_;
  Observations stations_;
};

}  // namespace infem
