#pragma once

#include <memory>

#include "base/reporter.hpp"
#include "model/parameters/parameter_space.hpp"
#include "model/terms.hpp"

namespace infem {

/// Makes integrals of the user's densities on faces. What it is given must outlive it.
class FaceTerms {
 public:
  FaceTerms(const ModelMesh& mesh, const ParameterSpace& parameters, const Variables& variables, Reporter& reporter)
      : mesh_(mesh), parameters_(parameters), variables_(variables), reporter_(reporter) {}

  /// Throws InputError for a side on the outer boundary, and for a field with two values that has no side beside one
  /// that has. Warns if the density depends on which side is a. Collective.
  void add(const Density& density, const Faces& faces, int degree, Terms& terms);

 private:
  [[nodiscard]] bool has_one_value(const form::Symbol& symbol) const;
  /// Without the sides of what has one value, which would only cost time.
  [[nodiscard]] form::Expr with_needed_sides(const Density& density) const;
  void add_one_sided(const form::Expr& density, const std::vector<BoundaryFace>& faces, int degree, Terms& terms) const;
  void add_two_sided(const form::Expr& density, const std::vector<BoundaryFace>& faces, int degree, Terms& terms);

  const ModelMesh& mesh_;
  const ParameterSpace& parameters_;
  const Variables& variables_;
  Reporter& reporter_;
  std::shared_ptr<const Mirrors> mirrors_;  // made on first use
};

}  // namespace infem
