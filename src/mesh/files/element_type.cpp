#include "mesh/files/element_type.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace infem::mesh_files {
namespace {

using enum Shape;

ElementType corners_only(Shape shape, int order) {
  const ReferenceCell& cell = reference_cell(shape);
  const int corners = static_cast<int>(cell.corners.size());
  ElementType type{cell.dimension, corners, corners, shape, order};
  for (int corner = 0; corner < corners; ++corner) type.positions.push_back(corner);
  return type;
}

/// `nodes` spells the lattice coordinates of those after the corners, a digit for each axis and a space between.
ElementType make_type(Shape shape, int order, std::string_view nodes) {
  ElementType type = corners_only(shape, order);
  for (std::size_t at = 0; at < nodes.size(); at += type.dimension + 1, ++type.node_count) {
    Lattice node{};
    for (int axis = 0; axis < type.dimension; ++axis) node[axis] = nodes[at + axis] - '0';
    type.positions.push_back(lattice_position(shape, order, node));
  }
  return type;
}

/// The same without the nodes on faces and inside, which come last.
ElementType serendipity(ElementType type) {
  type.node_count = type.corner_count + static_cast<int>(reference_cell(type.shape).edges.size());
  type.positions.resize(type.node_count);
  return type;
}

/// VTK's pixels and voxels list their corners with x fastest.
ElementType lexicographic(Shape shape) {
  ElementType type = native_type(shape);
  for (int corner = 2; corner < type.corner_count; corner += 4) {
    std::swap(type.positions[corner], type.positions[corner + 1]);
  }
  return type;
}

std::map<int, ElementType> list_gmsh_types() {
  std::map<int, ElementType> types = {
      {15, *line_type(1)},
      {1, *line_type(2)},
      {8, *line_type(3)},
      {26, *line_type(4)},
      {27, *line_type(5)},  // lines come first in a file: let the error name the cells of too high an order
      {28, *line_type(6)},
      {2, native_type(triangle)},
      {3, native_type(quadrilateral)},
      {4, native_type(tetrahedron)},
      {5, native_type(hexahedron)},
      {6, native_type(prism)},
      {9, make_type(triangle, 2, "10 11 01")},
      {10, make_type(quadrilateral, 2, "10 21 12 01 11")},
      {11, make_type(tetrahedron, 2, "100 110 010 001 011 101")},
      {12, make_type(hexahedron, 2, "100 010 001 210 201 120 221 021 102 012 212 122 110 101 011 211 121 112 111")},
      {13, make_type(prism, 2, "100 010 001 110 201 021 102 012 112 101 011 111")},
      {21, make_type(triangle, 3, "10 20 21 12 02 01 11")},
      {36, make_type(quadrilateral, 3, "10 20 31 32 23 13 02 01 11 21 22 12")},
      {29, make_type(tetrahedron, 3, "100 200 210 120 020 010 002 001 012 021 102 201 110 101 011 111")},
      {92, make_type(hexahedron, 3,
                     "100 200 010 020 001 002 310 320 301 302 230 130 331 332 031 032 103 203 013 023 313 323 233 133 "
                     "110 120 220 210 101 201 202 102 011 012 022 021 311 321 322 312 231 131 132 232 113 213 223 123 "
                     "111 211 221 121 112 212 222 122")},
      {90, make_type(prism, 3,
                     "100 200 010 020 001 002 210 120 301 302 031 032 103 203 013 023 213 123 "
                     "110 113 101 201 202 102 011 012 022 021 211 121 122 212 111 112")},
  };
  for (const auto& [code, complete] : {std::pair{16, 10}, {17, 12}, {18, 13}}) {
    types.emplace(code, serendipity(types.at(complete)));
  }
  return types;
}

using VtkTypes = std::map<std::pair<int, std::size_t>, ElementType>;  // by code and number of nodes

VtkTypes list_vtk_types() {
  VtkTypes types;
  const auto add = [&](std::initializer_list<int> codes, const ElementType& type) -> const ElementType& {
    for (const int code : codes) types.insert({{code, type.node_count}, type});
    return types.at({*codes.begin(), type.node_count});
  };
  add({1}, *line_type(1));
  add({3, 4, 68}, *line_type(2));
  add({21, 68}, *line_type(3));
  add({35, 68}, *line_type(4));
  add({5, 7, 69}, native_type(triangle));
  add({9, 7, 70}, native_type(quadrilateral));
  add({10, 71}, native_type(tetrahedron));
  add({12, 72}, native_type(hexahedron));
  add({13, 73}, native_type(prism));
  add({8}, lexicographic(quadrilateral));
  add({11}, lexicographic(hexahedron));
  add({22, 69}, make_type(triangle, 2, "10 11 01"));
  add({24, 71}, make_type(tetrahedron, 2, "100 110 010 001 101 011"));
  add({23}, serendipity(add({28, 70}, make_type(quadrilateral, 2, "10 21 12 01 11"))));
  add({26}, serendipity(add({32, 73}, make_type(prism, 2, "100 110 010 102 112 012 001 201 021 101 111 011"))));
  constexpr std::string_view hexahedron_27 =
      "100 210 120 010 102 212 122 012 001 201 221 021 011 211 101 121 110 112 111";
  add({25}, serendipity(add({29, 72}, make_type(hexahedron, 2, hexahedron_27))));
  add({69}, make_type(triangle, 3, "10 20 21 12 02 01 11"));
  add({70}, make_type(quadrilateral, 3, "10 20 31 32 13 23 01 02 11 21 12 22"));
  add({71}, make_type(tetrahedron, 3, "100 200 210 120 020 010 001 002 201 102 021 012 101 111 011 110"));
  add({72}, make_type(hexahedron, 3,
                      "100 200 310 320 130 230 010 020 103 203 313 323 133 233 013 023 001 002 301 302 331 332 031 032 "
                      "011 021 012 022 311 321 312 322 101 201 102 202 131 231 132 232 110 210 120 220 113 213 123 223 "
                      "111 211 121 221 112 212 122 222"));
  add({73}, make_type(prism, 3,
                      "100 200 210 120 020 010 103 203 213 123 023 013 001 002 301 302 031 032 "
                      "110 113 101 201 102 202 211 121 212 122 021 011 022 012 111 112"));
  return types;
}

struct TypeFamily {
  std::string_view name;
  std::vector<int> codes;
};

std::string_view family_of(int code, const std::vector<TypeFamily>& families) {
  for (const auto& [name, codes] : families) {
    if (std::ranges::count(codes, code) > 0) return name;
  }
  return "unknown";
}

}  // namespace

const ElementType& native_type(Shape shape, int order) {
  static const std::vector<ElementType> types = [] {
    std::vector<ElementType> all;
    for (int entry = 0; entry < shape_count * max_order; ++entry) {
      ElementType type = corners_only(static_cast<Shape>(entry / max_order), entry % max_order + 1);
      while (type.node_count < std::ssize(lattice_nodes(type.shape, type.order))) {
        type.positions.push_back(type.node_count++);
      }
      all.push_back(std::move(type));
    }
    return all;
  }();
  return types[static_cast<int>(shape) * max_order + order - 1];
}

const ElementType* line_type(std::size_t node_count) {
  static const std::vector<ElementType> types = {{0, 1, 1}, {1, 2, 2}, {1, 2, 3}, {1, 2, 4}, {1, 2, 5}, {1, 2, 6}};
  return node_count >= 1 && node_count <= types.size() ? &types[node_count - 1] : nullptr;
}

const ElementType* gmsh_type(int code) {
  static const std::map<int, ElementType> types = list_gmsh_types();
  const auto found = types.find(code);
  return found == types.end() ? nullptr : &found->second;
}

const ElementType* vtk_type(int code, std::size_t node_count) {
  static const VtkTypes types = list_vtk_types();
  const auto found = types.find({code, node_count});
  return found == types.end() ? nullptr : &found->second;
}

std::string refuse_type(std::string_view name) {
  return fmt::format(
      "the cell type {} is not supported; mesh with triangles, quadrilaterals, tetrahedra, hexahedra or prisms of "
      "order 1 to {}",
      name, max_order);
}

std::string refuse_gmsh_type(int code) {
  const std::string_view name =
      family_of(code, {{"pyramid", {7, 14, 19, 118, 119, 120, 121, 122, 123, 124, 125}},
                       {"incomplete cell of order 3 or more", {20, 22, 24, 32, 33, 39, 40, 41, 99, 100, 111, 112, 137}},
                       {"line of order 6 or more", {62, 63, 64, 65, 66}},
                       {"triangle of order 4 or more", {23, 25, 42, 43, 44, 45, 46}},
                       {"quadrilateral of order 4 or more", {37, 38, 47, 48, 49, 50, 51}},
                       {"tetrahedron of order 4 or more", {30, 31, 71, 72, 73, 74, 75}},
                       {"hexahedron of order 4 or more", {93, 94, 95, 96, 97, 98}},
                       {"prism of order 4 or more", {91, 106, 107, 108, 109, 110}},
                       {"polygon", {34}},
                       {"polyhedron", {35}},
                       {"trihedron", {140}}});
  return refuse_type(fmt::format("{} (Gmsh type {})", name, code));
}

std::string refuse_vtk_type(int code, std::size_t node_count) {
  const std::string_view name = family_of(code, {{"vertex", {1, 2}},
                                                 {"line", {3, 4, 21, 35, 68}},
                                                 {"triangle", {5, 22, 34, 69}},
                                                 {"triangle strip", {6}},
                                                 {"polygon", {7, 36}},
                                                 {"quadrilateral", {8, 9, 23, 28, 30, 70}},
                                                 {"tetrahedron", {10, 24, 71}},
                                                 {"hexahedron", {11, 12, 25, 29, 33, 72}},
                                                 {"prism", {13, 26, 31, 32, 73}},
                                                 {"pyramid", {14, 27, 37, 74}},
                                                 {"polyhedron", {15, 16, 41, 42}},
                                                 {"Bezier cell", {75, 76, 77, 78, 79, 80, 81}}});
  return refuse_type(fmt::format("{} with {} nodes (VTK type {})", name, node_count, code));
}

}  // namespace infem::mesh_files
