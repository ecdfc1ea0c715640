#pragma once

#include <array>
#include <compare>
#include <vector>

#include "mesh/element.hpp"

// Private to this layer.
namespace infem {

/// How two reference cells meet in a face.
struct Contact {
  Shape shape_a, shape_b;
  int face_a;
  std::array<int, 4> corners_b;  ///< at those of `reference_entities(shape_a)[face_a]`, then -1

  auto operator<=>(const Contact&) const = default;
};

/// Two prisms that share a quadrilateral, with their axes along different sides of it.
bool has_crossed_axes(const Contact& contact);

struct ImageTerm {
  int node;  ///< of side b
  double value;
};
using MirrorImage = std::vector<std::vector<ImageTerm>>;

/// For each node of side a's element of `image_order`, what it takes from side b's element of `order`.
MirrorImage mirror_image(const Contact& contact, int order, int image_order);

}  // namespace infem
