#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/parameters/definite_operator.hpp"
#include "model/parameters/embeddings.hpp"
#include "operators/linear_form.hpp"

namespace infem {

/// The unknowns of one parameter. Whatever its kind, forms see it as its carrier: an ordinary field on the state's
/// mesh. Every method that computes is collective.
class ParameterBlock {
 public:
  /// The names of the fields in the densities that it integrates.
  static constexpr const char *trial = "(trial)", *test = "(test)";

  /// `mesh` is the state's. It and `reporter` must outlive the block.
  ParameterBlock(ParameterDescription description, const ModelMesh& mesh, SolverPlan::Options solver,
                 Reporter& reporter);

  [[nodiscard]] const ParameterDescription& description() const { return description_; }
  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return embedding_.layout; }
  [[nodiscard]] const std::shared_ptr<const FieldSpace>& carrier() const { return carrier_; }
  [[nodiscard]] bool is_its_carrier() const { return embedding_.steps.empty() && !prolongation_; }

  [[nodiscard]] Vector to_carrier(Vector unknowns) const;
  /// The transpose.
  [[nodiscard]] Vector from_carrier(Vector load) const;

  /// At the nodes; for a region, the mean over the centres of its cells. Throws InputError where it is not finite.
  [[nodiscard]] Vector interpolate(const FieldValue& value) const;
  /// Of the owned unknowns. They do not depend on the ranks; those of regions count from 0.
  [[nodiscard]] std::vector<std::uint64_t> keys() const;

  /// On its own level, and which of the owned entries there are its unknowns, if it lives on faces.
  [[nodiscard]] const Space& space() const { return space_->space(); }
  [[nodiscard]] const std::vector<std::int32_t>& face_entries() const { return face_entries_; }
  /// The level that it lives on, and the faces there if it lives on those alone.
  [[nodiscard]] const ModelMesh& mesh() const { return mesh_; }
  [[nodiscard]] const std::optional<Faces>& faces() const { return faces_; }
  /// Exact for the mass matrix on affine cells. On others the volume ratio adds to the degree.
  static int quadrature_degree(int order, bool affine) { return 2 * order + (affine ? 0 : 2); }
  [[nodiscard]] int quadrature_degree() const {
    return quadrature_degree(description_.order, mesh_.mesh().is_affine());
  }
  /// Over all that it lives on.
  [[nodiscard]] std::vector<Integral> integrals(const form::Expr& density, int degree) const;
  [[nodiscard]] form::Expr mass_density() const;

  /// For a continuous field. `name` is for messages. `separable` has the terms of the integrals, if they are such.
  [[nodiscard]] std::unique_ptr<DefiniteOperator> make_operator(const std::vector<Integral>& integrals,
                                                                const std::string& name,
                                                                const std::optional<SeparableTerms>& separable) const;
  /// The same operator, as a matrix on the unknowns.
  [[nodiscard]] HostMatrix assemble(const std::vector<Integral>& integrals) const;
  [[nodiscard]] const SolverPlan::Options& solver() const { return solver_; }
  /// With `trial` and `test`, and with the known fields of the integrals made ready.
  [[nodiscard]] FormSpaces form_spaces(const std::vector<Integral>& integrals) const;
  [[nodiscard]] LinearForm make_form(const std::vector<Integral>& integrals) const;
  /// A form's result as a load on the unknowns.
  [[nodiscard]] Vector gather(Vector load) const;
  [[nodiscard]] const DefiniteOperator& mass() const;

 private:
  [[nodiscard]] BilinearForm bilinear_form(const std::vector<Integral>& integrals) const;
  /// For order 0.
  [[nodiscard]] Vector cell_volumes() const;

  ParameterDescription description_;
  const ModelMesh& mesh_;
  SolverPlan::Options solver_;
  Reporter& reporter_;
  std::shared_ptr<const FieldSpace> space_, carrier_;  // on its own level, and on the state's
  std::optional<Faces> faces_;
  std::vector<std::int32_t> face_entries_;
  Embedding embedding_;
  std::optional<LinearMap> prolongation_;
  mutable std::unique_ptr<DefiniteOperator> mass_;
};

}  // namespace infem
