#include "mesh/families/mirror_image.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/families/entities.hpp"
#include "mesh/files/point_algebra.hpp"

namespace infem {
namespace {

/// The edges at the first corner of a face: those within it, and last the one that leaves it. In 2D the second is z.
mesh_files::Jacobian edges_at_face(Shape shape, std::span<const int> face) {
  const std::vector<Point>& corners = Element::of(shape, 1).nodes();
  const auto towards = [&](int corner) { return mesh_files::difference(corners[corner], corners[face[0]]); };
  mesh_files::Jacobian edges = {towards(face[1]), face.size() == 2 ? Point{0, 0, 1} : towards(face.back()), Point{}};
  for (const Entity& edge : reference_entities(shape)) {
    if (edge.size() != 2 || (edge[0] != face[0] && edge[1] != face[0])) continue;
    const int end = edge[0] + edge[1] - face[0];
    if (std::ranges::find(face, end) == face.end()) edges[2] = towards(end);
  }
  return edges;
}

/// The affine map from the reference cell of side a to that of side b which matches `edges_at_face`. If the cells are
/// alike, it is one of their symmetries.
class Reflection {
 public:
  explicit Reflection(const Contact& contact) {
    const Entity& face = reference_entities(contact.shape_a)[contact.face_a];
    origin_a_ = Element::of(contact.shape_a, 1).nodes()[face[0]];
    origin_b_ = Element::of(contact.shape_b, 1).nodes()[contact.corners_b[0]];
    const mesh_files::Jacobian edges_a = edges_at_face(contact.shape_a, face);
    const mesh_files::Jacobian edges_b =
        edges_at_face(contact.shape_b, std::span(contact.corners_b).first(face.size()));
    const mesh_files::Jacobian duals = cofactors(edges_a);
    const double volume = mesh_files::determinant(edges_a);
    for (int edge = 0; edge < 3; ++edge) {
      for (int axis = 0; axis < 3; ++axis) {
        mesh_files::add_scaled(jacobian_[axis], duals[edge][axis] / volume, edges_b[edge]);
      }
    }
    mesh_files::add_scaled(depth_gradient_, 1 / volume, duals[2]);
    inward_b_ = edges_b[2];
  }

  [[nodiscard]] const mesh_files::Jacobian& jacobian() const { return jacobian_; }

  [[nodiscard]] Point operator()(const Point& in_a) const {
    Point in_b = mesh_files::tangent(jacobian_, mesh_files::difference(in_a, origin_a_));
    mesh_files::add_scaled(in_b, 1, origin_b_);
    return in_b;
  }

  /// Side b's functions at the image of a point, continued linearly from the face. That is all that a facet sees of
  /// them, it fits into side a's element, and it does not grow as a polynomial does outside its cell.
  [[nodiscard]] std::vector<ImageTerm> continued(const Element& element_b, const Point& in_a) const {
    const double depth = mesh_files::dot(depth_gradient_, mesh_files::difference(in_a, origin_a_));
    Point foot = (*this)(in_a);
    mesh_files::add_scaled(foot, -depth, inward_b_);
    const std::vector<double> values = element_b.values(foot);
    const std::vector<Point> gradients = element_b.gradients(foot);
    std::vector<ImageTerm> terms;
    for (int node = 0; node < element_b.size(); ++node) {
      const double value = values[node] + depth * mesh_files::dot(gradients[node], inward_b_);
      if (std::abs(value) > 1e-13) terms.push_back({node, value});
    }
    return terms;
  }

 private:
  Point origin_a_{}, origin_b_{}, depth_gradient_{}, inward_b_{};
  mesh_files::Jacobian jacobian_{};
};

}  // namespace

bool has_crossed_axes(const Contact& contact) {
  return contact.shape_a == Shape::prism && contact.shape_b == Shape::prism &&
         Reflection(contact).jacobian()[2][2] == 0;
}

MirrorImage mirror_image(const Contact& contact, int order, int image_order) {
  const Reflection reflection(contact);
  const Element& element_a = Element::of(contact.shape_a, image_order);
  const Element& element_b = Element::of(contact.shape_b, order);
  MirrorImage image;
  for (const Point& node : element_a.nodes()) {
    image.push_back(&element_a == &element_b ? std::vector<ImageTerm>{{nearest_node(element_b, reflection(node)), 1}}
                                             : reflection.continued(element_b, node));
  }
  return image;
}

}  // namespace infem
