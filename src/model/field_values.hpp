#pragma once

#include <string>
#include <vector>

#include "form/tape.hpp"
#include "model/description.hpp"
#include "operators/constraints.hpp"

// What the user gives as functions of the coordinates, evaluated on the host.
namespace infem {

std::string format_point(const Point& point, int dimension);

class CoordinateFunction {
 public:
  /// Throws InputError if `expression` holds anything but the coordinates.
  CoordinateFunction(const form::Expr& expression, int dimension, std::string origin);
  /// Throws InputError if the value is not finite.
  double operator()(const Point& point);

 private:
  form::Tape tape_;
  std::vector<double> slots_;
  int dimension_;
  std::string origin_;
};

/// Collective, like the functions below.
Vector interpolate(const FieldSpace& space, const FieldValue& value);

/// This rank's faces. Throws InputError if a name is unknown or no rank has a face.
std::vector<BoundaryFace> select_faces(const Mesh& mesh, const BoundarySelection& selection);

struct DirichletData {
  std::shared_ptr<const Constraints> constraints;
  /// The free entries hold the guess, or else the mean of the fixed ones. Solves then find only the departure from it,
  /// so that an offset such as 300 K or 1e5 Pa costs no digits.
  Vector values;
};
DirichletData apply_conditions(const FieldSpace& space, const std::vector<DirichletCondition>& conditions,
                               const std::optional<FieldValue>& guess);

}  // namespace infem
