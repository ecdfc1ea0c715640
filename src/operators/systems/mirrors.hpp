#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "mesh/families/facets.hpp"
#include "operators/integral.hpp"
#include "operators/linear_map.hpp"

namespace infem {

/// Turns densities with two sides into ordinary ones on side a, in which each field of side b is replaced by its mirror
/// image. Every method that computes is collective.
class Mirrors {
 public:
  explicit Mirrors(std::shared_ptr<const Geometry> geometry);

  /// Of the image of a field.
  static std::string name_of(const std::string& field) { return "(mirror of " + field + ")"; }

  [[nodiscard]] const Facets& facets() const { return facets_; }
  [[nodiscard]] std::shared_ptr<const FieldSpace> image_space(const Space& space) const;
  /// For side a's reference face `face`. Adds the spaces of the images that it holds to `spaces`.
  [[nodiscard]] form::Expr on_side_a(const form::Expr& density, int face, FormSpaces& spaces) const;

  /// Adds to `values` the images that such a `density` holds, but for those of the fields `except`. They live as long
  /// as the result.
  [[nodiscard]] std::map<std::string, Vector> bind(const form::Expr& density, int face, const FormSpaces& spaces,
                                                   const std::vector<std::string>& except, FieldValues& values) const;
  /// Adds a load on the images of a field to the `load` on that field.
  void add_transpose(const FieldSpace& space, int face, const Vector& on_images, Vector& load) const;

 private:
  struct Reflection {
    std::shared_ptr<const Layout> source;  // with all of side b among its ghosts
    LinearMap map;
  };

  [[nodiscard]] const Reflection& reflection(const FieldSpace& space, int face) const;
  [[nodiscard]] Vector reflect(const FieldSpace& space, int face, const Vector& field) const;
  /// The coordinates of each cell's own nodes, since the mesh's are private to a rank.
  [[nodiscard]] const Geometry::Known& coordinates() const;

  std::shared_ptr<const Geometry> geometry_;
  Facets facets_;
  mutable std::map<std::pair<int, int>, std::shared_ptr<const FieldSpace>> image_spaces_;  // by order and components
  mutable std::map<std::pair<std::shared_ptr<const Space>, int>, Reflection> reflections_;
  mutable std::map<std::string, std::string> originals_;  // by the name of an image
  mutable Geometry::Known coordinates_;
};

}  // namespace infem
