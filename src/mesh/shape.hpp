#pragma once

#include <array>
#include <cstdint>

namespace infem {

enum class Shape : std::uint8_t { triangle, quadrilateral, tetrahedron, hexahedron, prism };

constexpr const char* plural_name(Shape shape) {
  return std::array{"triangles", "quadrilaterals", "tetrahedra", "hexahedra", "prisms"}[static_cast<int>(shape)];
}

constexpr int dimension_of(Shape shape) { return shape <= Shape::quadrilateral ? 2 : 3; }
constexpr bool is_tensor_product(Shape shape) { return shape == Shape::quadrilateral || shape == Shape::hexahedron; }

}  // namespace infem
