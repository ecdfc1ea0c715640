#pragma once

#include <memory>

#include "cell_fields.hpp"
#include "samples.hpp"
#include "support/mfem_mesh.hpp"

namespace infem::testing {

inline mfem::IntegrationPoint mfem_point(const Point& at) {
  mfem::IntegrationPoint point{};
  point.Set3(at.data());
  return point;
}

/// MFEM's cell numbers are the ids of an unrefined mesh of `root`.
inline mfem::Mesh mfem_twin(const RootMesh& root) {
  mfem::Mesh mesh = to_mfem(root);
  if (root.geometry_order == 1) return mesh;
  mesh.SetCurvature(root.geometry_order, true);
  mfem::VectorFunctionCoefficient bend(root.dimension, [](const mfem::Vector& from, mfem::Vector& to) {
    Point point{};
    std::copy(from.begin(), from.end(), point.begin());
    std::copy_n(bent(point, from.Size()).begin(), from.Size(), to.begin());
  });
  mesh.Transform(bend);
  return mesh;
}

/// A function with random unknowns in one of MFEM's spaces on the whole mesh.
class MfemFunction {
 public:
  MfemFunction(mfem::Mesh& mesh, Family family, int order, int components, std::uint64_t seed)
      : collection_(make_collection(family, order, mesh.Dimension())),
        space_(&mesh, collection_.get(), is_vector_family(family) ? 1 : components),
        function_(&space_) {
    for (int i = 0; i < function_.Size(); ++i) function_[i] = random_uniform(seed, i) - 0.5;
  }

  [[nodiscard]] const mfem::FiniteElementSpace& space() const { return space_; }
  /// The coefficients of the functions of the cell's reference element.
  [[nodiscard]] mfem::Vector in_cell(int cell) const {
    mfem::Vector coefficients;
    function_.GetElementDofValues(cell, coefficients);
    return coefficients;
  }
  [[nodiscard]] Point value(std::uint64_t cell, const Point& at) const {
    mfem::Vector value;
    function_.GetVectorValue(static_cast<int>(cell), mfem_point(at), value);
    Point result{};
    std::copy(value.begin(), value.end(), result.begin());
    return result;
  }

  /// The same function as the stored unknowns of `own`.
  [[nodiscard]] std::vector<double> unknowns(const VectorSpace& own) const {
    std::vector<double> values(own.map()->stored());
    for (std::int32_t cell = 0; cell < own.mesh()->cell_count(); ++cell) {
      for (auto dof = own.cell_dofs()[cell].begin(); const Functional& functional : own.functionals(cell)) {
        values[*dof++] =
            mesh_files::dot(own.physical_direction(cell, functional), value(own.mesh()->cell_ids[cell], functional.at));
      }
    }
    own.map()->update_ghosts(values);
    return values;
  }
  [[nodiscard]] std::vector<double> unknowns(const Space& own) const {
    std::vector<double> values(own.map->stored());
    for (std::int32_t cell = 0; cell < own.mesh->cell_count(); ++cell) {
      const Element& element = own.element(cell);
      for (int node = 0; node < element.size(); ++node) {
        const Point there = value(own.mesh->cell_ids[cell], element.nodes()[node]);
        for (int i = 0; i < own.components; ++i) values[own.cell_dofs[cell][i * element.size() + node]] = there[i];
      }
    }
    return values;
  }

 private:
  static std::unique_ptr<mfem::FiniteElementCollection> make_collection(Family family, int order, int dimension) {
    if (family == Family::h1) return std::make_unique<mfem::H1_FECollection>(order, dimension);
    if (family == Family::l2) return std::make_unique<mfem::L2_FECollection>(order, dimension);
    if (family == Family::hcurl) return std::make_unique<mfem::ND_FECollection>(order, dimension);
    return std::make_unique<mfem::RT_FECollection>(order - 1, dimension);
  }

  std::unique_ptr<mfem::FiniteElementCollection> collection_;
  mfem::FiniteElementSpace space_;
  mfem::GridFunction function_;
};

}  // namespace infem::testing
