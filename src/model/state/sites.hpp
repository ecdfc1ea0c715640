#pragma once

#include <vector>

#include "base/reporter.hpp"
#include "model/given/model_mesh.hpp"
#include "operators/systems/field_unknowns.hpp"

namespace infem {

/// Where one unknown of a field is read off a given value: it is the product of `weights` with that value there.
struct Site {
  std::int32_t dof;
  CellPoint place;
  Point weights = {1, 0, 0};
};

/// Of one component of a Lagrange field.
std::vector<Site> sites_on(const Space& space, const std::vector<BoundaryFace>& faces, int component);
/// The same in each cell.
std::vector<Site> sites_in_cells(const Space& space, int component);
/// Of the trace of a vector field, for a value that is a vector, or the outward normal part as a scalar.
std::vector<Site> sites_on(const VectorSpace& space, const std::vector<BoundaryFace>& faces, bool of_normal_part);
/// Of every unknown in each cell, for a value that is a vector.
std::vector<Site> sites_in_cells(const VectorSpace& space);
/// For each component, the nearest node to a corner of the cell that holds the pin, on the rank of that cell.
/// Collective.
std::vector<Site> pinned_sites(const Space& space, const DirichletCondition& condition, Reporter& reporter);

/// The unknown at each site. Throws InputError where `value` is not finite. Collective.
std::vector<double> values_at(const ModelMesh& mesh, const std::vector<Site>& sites, const FieldValue& value);
/// The same for the owned unknowns of a field.
std::vector<double> owned_values(const ModelMesh& mesh, const FieldUnknowns& field, const FieldValue& value);

}  // namespace infem
