#pragma once

#include <mfem.hpp>

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "mesh/space.hpp"

// Private to this layer, since it includes MFEM.
namespace infem {

struct Mesh::Topology {
  std::unique_ptr<mfem::ParMesh> mesh;
  std::vector<int> elements;  ///< MFEM's number of each cell
  /// By order and components, so that a problem, its prior and their multigrid levels share spaces.
  mutable std::map<std::pair<int, int>, std::weak_ptr<const Space>> spaces;
};

mfem::Geometry::Type mfem_geometry(Shape shape);

}  // namespace infem
