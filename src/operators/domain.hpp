#pragma once

#include <memory>
#include <span>
#include <vector>

#include "mesh/mesh.hpp"

namespace infem {

/// Cells of one shape, or the same face of each: what one kernel runs over. Never empty.
struct CellSet {
  Shape shape;
  int face = whole_cell;
  std::vector<std::int32_t> cells;  ///< ascending

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(cells.size()); }
  [[nodiscard]] std::int32_t batch_count() const { return (size() + batch_size - 1) / batch_size; }
};

/// This rank's part of the region of an integral.
using Domain = std::vector<std::shared_ptr<const CellSet>>;

Domain cell_domain(const Mesh& mesh);
/// Of some `cells`, which ascend.
Domain cell_domain(const Mesh& mesh, std::span<const std::int32_t> cells);
Domain face_domain(const Mesh& mesh, std::span<const BoundaryFace> faces);

}  // namespace infem
