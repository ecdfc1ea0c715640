#pragma once

#include <span>
#include <vector>

#include "base/random.hpp"
#include "mesh/families/vector_space.hpp"
#include "mesh/files/point_algebra.hpp"

namespace infem::testing {

/// A Lagrange polynomial of up to three components in one cell.
struct CellField {
  const Element* element;
  std::vector<double> entries;  ///< [component][node]

  [[nodiscard]] Point value(const Point& at) const {
    const std::vector<double> shapes = element->values(at);
    Point sum{};
    for (std::size_t i = 0; i < entries.size(); ++i) sum[i / shapes.size()] += entries[i] * shapes[i % shapes.size()];
    return sum;
  }
  /// [reference axis][component]
  [[nodiscard]] mesh_files::Jacobian slopes(const Point& at) const {
    const std::vector<Point> shapes = element->gradients(at);
    mesh_files::Jacobian sum{};
    for (std::size_t i = 0; i < entries.size(); ++i) {
      for (int axis = 0; axis < 3; ++axis) sum[axis][i / shapes.size()] += entries[i] * shapes[i % shapes.size()][axis];
    }
    return sum;
  }
  /// Of a field of coordinates.
  [[nodiscard]] mesh_files::Jacobian jacobian(const Point& at) const {
    mesh_files::Jacobian result = slopes(at);
    if (dimension_of(element->shape()) == 2) result[2][2] = 1;
    return result;
  }
};

inline CellField coordinates_of(const Mesh& mesh, std::int32_t cell) {
  CellField field{&Element::of(mesh.shape(cell), mesh.geometry_order), {}};
  for (int axis = 0; axis < mesh.dimension; ++axis) {
    for (const std::int32_t node : mesh.cell_nodes[cell]) field.entries.push_back(mesh.nodes[node][axis]);
  }
  return field;
}

/// The reference form of the field that has these stored `unknowns`.
inline CellField carrier_of(const VectorSpace& space, std::span<const double> unknowns, std::int32_t cell) {
  CellField field{&Element::of(space.mesh()->shape(cell), space.order()), {}};
  field.entries.resize(field.element->size() * space.mesh()->dimension);
  const auto dofs = space.cell_dofs()[cell];
  for (const auto& [entry, function, value] : space.basis(cell))
    field.entries[entry] += value * unknowns[dofs[function]];
  return field;
}

/// The physical vector of a reference one. Gradients transform as H(curl) does, and other families not at all.
inline Point piola(Family family, const mesh_files::Jacobian& jacobian, const Point& reference) {
  if (!is_vector_family(family)) return reference;
  Point result{};
  for (int axis = 0; axis < 3; ++axis) {
    mesh_files::add_scaled(result, reference[axis] / mesh_files::determinant(jacobian),
                           family == Family::hdiv
                               ? jacobian[axis]
                               : mesh_files::cross(jacobian[(axis + 1) % 3], jacobian[(axis + 2) % 3]));
  }
  return result;
}

inline double distance(const Point& a, const Point& b) { return mesh_files::length(mesh_files::difference(a, b)); }

/// A point of a face that none of its symmetries keeps.
inline Point point_on_face(Shape shape, int face) {
  const std::vector<Point>& corners = reference_faces(shape)[face].corners;
  Point point = corners[0];
  mesh_files::add_scaled(point, 0.17, mesh_files::difference(corners[1], corners[0]));
  mesh_files::add_scaled(point, 0.29, mesh_files::difference(corners.back(), corners[0]));
  return point;
}

/// A number for each stored entry that depends only on its key.
inline std::vector<double> keyed_values(const std::vector<std::uint64_t>& keys, const IndexMap& map) {
  std::vector<double> values(map.stored());
  for (std::size_t i = 0; i < keys.size(); ++i) values[i] = random_uniform(keys[i], 0) - 0.5;
  map.update_ghosts(values);
  return values;
}

}  // namespace infem::testing
