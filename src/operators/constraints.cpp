#include "operators/constraints.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace infem {

Constraints::Constraints(const FieldSpace& space, FixedFaces faces, std::vector<FixedPoint> points)
    : mesh_(space.space().mesh),
      faces_(std::move(faces)),
      points_(std::move(points)),
      is_fixed_(space.space().map->stored(), 0) {
  const IndexMap& map = *space.space().map;
  for (std::size_t component = 0; component < faces_.size(); ++component) {
    mark_faces(space.space(), faces_[component], static_cast<int>(component), std::uint8_t{1}, is_fixed_);
  }
  for (const auto& [place, component] : points_) {
    const std::vector<double> values = space.space().element(place.cell).values(place.reference);
    const auto dofs = space.space().cell_dofs[place.cell].subspan(component * values.size());
    for (std::size_t node = 0; node < values.size(); ++node) {
      if (std::abs(values[node]) > 1e-10) is_fixed_[dofs[node]] = 1;
    }
  }
  // A rank can hold a node of the boundary without holding a face there.
  map.merge_copies(is_fixed_, std::bit_or<std::uint8_t>());
  std::vector<std::int32_t> fixed;
  for (std::int32_t dof = 0; dof < map.owned(); ++dof) {
    if (is_fixed_[dof] != 0) fixed.push_back(dof);
  }
  owned_fixed_ = upload(space.device(), fixed);
  std::vector<std::uint32_t> bits(fixed.empty() ? 0 : (map.owned() + 31) / 32, 0);
  for (const std::int32_t dof : fixed) bits[dof / 32] |= 1U << (dof % 32);
  fixed_bits_ = upload(space.device(), bits);
}

std::shared_ptr<const Constraints> Constraints::on(const FieldSpace& space) const {
  if (space.space().mesh == mesh_) return std::make_shared<Constraints>(space, faces_, points_);
  FixedFaces coarser = faces_;
  for (auto& faces : coarser) {
    for (BoundaryFace& face : faces) face.cell = mesh_->parents[face.cell];
    const auto key = [](const BoundaryFace& face) { return std::pair(face.cell, face.face); };
    std::ranges::sort(faces, {}, key);
    faces.erase(std::ranges::unique(faces, {}, key).begin(), faces.end());
  }
  std::vector<FixedPoint> points = points_;
  for (FixedPoint& point : points) point.place = mesh_->in_parent(point.place);
  return std::make_shared<Constraints>(space, std::move(coarser), std::move(points));
}

void Constraints::set_zero(Vector& x) const {
  if (owned_fixed_.bytes() > 0) x.device().zero_at(x.owned(), owned_fixed_);
}

void Constraints::set_zero(Reals x, EntryRange range) const {
  const std::span fixed(static_cast<const std::int32_t*>(owned_fixed_.handle()),
                        owned_fixed_.bytes() / sizeof(std::int32_t));
  const auto clear = [&](auto* entries) {
    const auto end = std::ranges::lower_bound(fixed, static_cast<std::int32_t>(range.end));
    for (auto at = std::ranges::lower_bound(fixed, static_cast<std::int32_t>(range.begin)); at != end; ++at) {
      entries[*at] = 0;
    }
  };
  x.precision == Precision::float32 ? clear(static_cast<float*>(x.handle)) : clear(static_cast<double*>(x.handle));
}

}  // namespace infem
