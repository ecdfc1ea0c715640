#include "operators/constraints.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace infem {

Constraints::Constraints(const FieldSpace& space, FixedFaces faces)
    : faces_(std::move(faces)), is_fixed_(space.space().map->stored(), 0) {
  const IndexMap& map = *space.space().map;
  for (std::size_t component = 0; component < faces_.size(); ++component) {
    mark_faces(space.space(), faces_[component], static_cast<int>(component), std::uint8_t{1}, is_fixed_);
  }
  // A rank can hold a node of the boundary without holding a face there.
  map.merge_copies(is_fixed_, std::bit_or<std::uint8_t>());
  std::vector<std::int32_t> fixed;
  for (std::int32_t dof = 0; dof < map.owned(); ++dof) {
    if (is_fixed_[dof] != 0) fixed.push_back(dof);
  }
  owned_fixed_ = upload(space.device(), fixed);
}

FixedFaces Constraints::coarser_faces(const Mesh& mesh) const {
  FixedFaces coarser = faces_;
  for (auto& faces : coarser) {
    for (BoundaryFace& face : faces) face.cell = mesh.parents[face.cell];
    const auto key = [](const BoundaryFace& face) { return std::pair(face.cell, face.face); };
    std::ranges::sort(faces, {}, key);
    faces.erase(std::ranges::unique(faces, {}, key).begin(), faces.end());
  }
  return coarser;
}

void Constraints::set_zero(Vector& x) const {
  if (owned_fixed_.bytes() > 0) x.device().zero_at(x.owned(), owned_fixed_);
}

}  // namespace infem
