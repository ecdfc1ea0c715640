#pragma once

#include <vector>

#include "model/given/model_mesh.hpp"
#include "operators/integral.hpp"

// From names and conditions to this rank's cells and faces. Each function is collective, and throws InputError if a
// name is unknown or no rank has anything.
namespace infem {

struct Faces {
  std::vector<BoundaryFace> outer;
  std::vector<BoundaryFace> inner;  ///< each side of a face between two cells, on the rank of its cell
  bool has_inner = false;           ///< on some rank

  [[nodiscard]] std::vector<BoundaryFace> all() const;
  /// Of the mean of both sides, where there are two. Throws InputError, which starts with `origin`, if that would
  /// hold the normal.
  [[nodiscard]] std::vector<Integral> integrals(const Mesh& mesh, const form::Expr& density, int degree,
                                                const std::string& origin) const;
};

Faces select_faces(const ModelMesh& mesh, const Selection& selection);

/// Ascending.
std::vector<std::int32_t> select_cells(const ModelMesh& mesh, const Selection& selection);

/// The number of each cell's region. Also throws if a cell is in two regions or in none.
std::vector<std::int32_t> assign_cells(const ModelMesh& mesh, const Partition& partition);

}  // namespace infem
