#pragma once

#include <optional>
#include <vector>

#include "device/vector.hpp"
#include "model/description.hpp"

namespace infem {

class ModelMesh;
class ParameterSpace;

/// One number of the parameters m: `functional`ᵀ m.
struct Probe {
  std::size_t parameter = 0;
  int component = 0;
  std::size_t place = 0;  ///< the number of its point, or of its region if the parameter has regions
  Vector functional;
};

/// Each component of each field at each point where it lives, by points; then each value of the parameters with
/// regions. Throws InputError for a point outside the mesh. Collective.
std::vector<Probe> make_probes(const ModelMesh& mesh, const ParameterSpace& parameters, const PointSet& points);

}  // namespace infem
