#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "mesh/space.hpp"

namespace infem {

/// Rows of a sparse matrix whose columns are global numbers.
struct GlobalRows {
  std::vector<std::int32_t> offsets = {0};
  std::vector<std::int64_t> columns;
  std::vector<double> values;
};

/// The faces between two cells. Each has a side a, on whose rank it is, and a side b, which may be on another. Side a
/// is the cell with more corners, and else that with the lower id.
///
/// No kernel knows of two sides. Side b is *mirrored* into side a: its polynomials are written in the reference
/// coordinates of a, by an affine map that matches the two on their face. So one rule and one basis serve both.
class Facets {
 public:
  /// Collective.
  explicit Facets(std::shared_ptr<const Mesh> mesh);
  ~Facets();

  /// Side a of this rank's facets, ascending by cell and face.
  [[nodiscard]] const std::vector<BoundaryFace>& sides_a() const { return sides_a_; }

  /// The order of the broken space that holds the mirror images of a field of `order`: the same, except where two
  /// prisms meet with crossed axes. It is the same on every rank.
  [[nodiscard]] int mirror_order(int order) const;

  /// From the entries of `space` to its mirror images across the reference face `face`: a row for each entry of
  /// `make_broken_space(mesh, mirror_order(space.order), space.components)`. On that face, an image has the value and
  /// the derivatives of side b. The rows of cells that are not side a there are empty. Collective.
  [[nodiscard]] GlobalRows mirror(const Space& space, int face) const;

 private:
  struct Neighbours;

  std::shared_ptr<const Mesh> mesh_;
  std::vector<BoundaryFace> sides_a_;
  std::unique_ptr<const Neighbours> neighbours_;
};

}  // namespace infem
