#pragma once

#include <memory>
#include <vector>

#include "base/reporter.hpp"
#include "model/parameters/parameter_space.hpp"
#include "model/points/point_map.hpp"

namespace infem {

/// What all the sensors read, [set][sensor][component], the same on every rank.
class Observations final : public Readout {
 public:
  /// Throws InputError for a sensor outside the mesh. Collective.
  Observations(const std::vector<SensorSet>& sets, const ModelMesh& mesh, const ParameterSpace& parameters,
               const Variables& variables, int quadrature_degree, Reporter& reporter);

  [[nodiscard]] std::vector<double> values(const FieldValues& at) const override;
  [[nodiscard]] std::vector<double> increments(const FieldValues& at) const override;
  void add_transpose(Loads& loads, const FieldValues& at, std::span<const double> weights) const override;
  void add_curvature(Loads& loads, const FieldValues& at, std::span<const double> weights) const override;

  /// Of the sensor that has this reading.
  [[nodiscard]] const std::string& origin(std::size_t reading) const;

 private:
  struct Part {
    std::size_t first, count;
    std::string origin;
    std::unique_ptr<const Readout> readout;
  };

  void add(std::size_t count, const std::string& origin, std::unique_ptr<const Readout> readout);

  std::vector<Part> parts_;
};

}  // namespace infem
