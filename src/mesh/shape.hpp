#pragma once

#include <cstdint>

namespace infem {

enum class Shape : std::uint8_t { triangle, quadrilateral, tetrahedron, hexahedron, prism };

constexpr int dimension_of(Shape shape) { return shape <= Shape::quadrilateral ? 2 : 3; }
constexpr bool is_tensor_product(Shape shape) { return shape == Shape::quadrilateral || shape == Shape::hexahedron; }

}  // namespace infem
