#pragma once

#include <functional>
#include <memory>
#include <string>

#include "form/calculus.hpp"
#include "form/parser.hpp"
#include "operators/bilinear_form.hpp"
#include "operators/linear_form.hpp"

namespace infem::testing {

/// A field u and its test function on one mesh, with densities given as text.
struct OneField {
  OneField(const std::shared_ptr<const Mesh>& whole, int order, int components = 1,
           const std::shared_ptr<Device>& device = cpu_device())
      : mesh(whole),
        space(std::make_shared<FieldSpace>(make_space(whole, order, components), device)),
        spaces{std::make_shared<Geometry>(whole, device), {{"u", space}, {"test(u)", space}}} {}

  /// Over the cells, and over the whole boundary.
  [[nodiscard]] std::vector<Integral> integrals(const std::string& cells, const std::string& faces, int degree) const {
    const form::Scope scope{mesh->dimension, {{"u", space->space().components}}, true, true, {}};
    return {{form::parse_scalar(cells, scope, "cells"), spaces.geometry->cells(), degree},
            {form::parse_scalar(faces, scope, "faces"), face_domain(*mesh, mesh->boundary), degree}};
  }

  [[nodiscard]] BilinearForm bilinear(const std::string& cells, const std::string& faces, int degree,
                                      const std::vector<BoundaryFace>& fixed = {}) const {
    return {integrals(cells, faces, degree), spaces, "u", "test(u)",
            std::make_shared<Constraints>(*space, FixedFaces(space->space().components, fixed))};
  }

  [[nodiscard]] Vector interpolate(const std::function<double(const Point&, int)>& function) const {
    const std::vector<Point> points = space->space().node_coordinates();
    std::vector<double> values(space->layout()->map().owned());
    for (int dof = 0; dof < space->layout()->map().owned(); ++dof) {
      values[dof] = function(points[dof], space->space().component_of_owned(dof));
    }
    return Vector::from_host(space->layout(), values);
  }

  [[nodiscard]] Vector noise() const { return Vector::from_host(space->layout(), space->space().noise()); }

  std::shared_ptr<const Mesh> mesh;
  std::shared_ptr<const FieldSpace> space;
  FormSpaces spaces;
};

inline Vector product(const Operator& matrix, const Vector& x) {
  Vector y = Vector::uninitialized(x.layout(), x.precision());
  matrix.apply(x, y);
  return y;
}

inline double relative_difference(const Vector& found, Vector expected) {
  const double size = largest_magnitude(expected);
  expected.add(-1, found);
  return largest_magnitude(expected) / size;
}

}  // namespace infem::testing
