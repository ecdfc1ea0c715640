#pragma once

#include <span>
#include <vector>

#include "operators/field_space.hpp"

namespace infem {

/// The faces on which each component of a field is prescribed.
using FixedFaces = std::vector<std::vector<BoundaryFace>>;

/// One component at one place. Every node whose function does not vanish there is fixed: at a vertex, only one.
struct FixedPoint {
  CellPoint place;
  int component;
};

/// The entries of a space that Dirichlet conditions fix. Operators take vectors that are zero there, and give such.
class Constraints {
 public:
  /// `faces` may be empty. Collective.
  Constraints(const FieldSpace& space, FixedFaces faces, std::vector<FixedPoint> points = {});

  /// The same conditions for another space, on this mesh or on the next coarser one, where they may cover more.
  /// Collective.
  [[nodiscard]] std::shared_ptr<const Constraints> on(const FieldSpace& space) const;

  /// For each stored entry, ghosts included.
  [[nodiscard]] const std::vector<std::uint8_t>& is_fixed() const { return is_fixed_; }
  /// On the device: a bit for each owned entry, in words of 32. Empty if none is fixed.
  [[nodiscard]] const Buffer& fixed_bits() const { return fixed_bits_; }
  void set_zero(Vector& x) const;
  /// Within a range of a vector on the CPU.
  void set_zero(Reals x, EntryRange range) const;

 private:
  std::shared_ptr<const Mesh> mesh_;
  FixedFaces faces_;
  std::vector<FixedPoint> points_;
  std::vector<std::uint8_t> is_fixed_;
  Buffer owned_fixed_, fixed_bits_;
};

/// Sets `marks` of the entries of `component` on `faces` to `mark`. Entries shared with other ranks need a merge.
template <class Mark>
void mark_faces(const Space& space, std::span<const BoundaryFace> faces, int component, Mark mark,
                std::vector<Mark>& marks) {
  for (const auto& set : face_domain(*space.mesh, faces)) {
    const Element& element = Element::of(set->shape, space.order);
    const std::vector<int> nodes = element.nodes_on_face(set->face);
    for (const std::int32_t cell : set->cells) {
      for (const int node : nodes) marks[space.cell_dofs[cell][component * element.size() + node]] = mark;
    }
  }
}

}  // namespace infem
