#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "mesh/family.hpp"
#include "mesh/space.hpp"

namespace infem {

/// An unknown of a vector field: the product of `direction` with the field's reference form û at a point of the
/// reference cell. With the cell's Jacobian J, the field is J⁻ᵀ û in H(curl) and J û / det J in H(div).
struct Functional {
  Point at, direction;
};

/// A coefficient of a cell's basis function in the carrier.
struct BasisEntry {
  int carrier_entry;  ///< [component of û][node of the Lagrange element]
  int function;       ///< among the cell's unknowns
  double value;
};

/// MFEM's Nédélec or Raviart-Thomas functions on a mesh; order 1 is the lowest. The unknowns on an edge or a face are
/// defined by the order of its vertices, which all cells agree on and which does not depend on the ranks.
///
/// No kernel knows these elements. In each cell û is a Lagrange polynomial of the same order, so forms read the field
/// through its *carrier*: the broken space of that order with a component for each axis.
class VectorSpace {
 public:
  /// Collective.
  VectorSpace(std::shared_ptr<const Mesh> mesh, Family family, int order);
  ~VectorSpace();

  [[nodiscard]] const std::shared_ptr<const Mesh>& mesh() const { return mesh_; }
  [[nodiscard]] Family family() const { return family_; }
  [[nodiscard]] int order() const { return order_; }
  [[nodiscard]] const std::shared_ptr<const IndexMap>& map() const { return map_; }
  [[nodiscard]] const CellTable& cell_dofs() const { return cell_dofs_; }

  // Threads may share these three.
  /// One for each of the cell's unknowns.
  [[nodiscard]] std::vector<Functional> functionals(std::int32_t cell) const;
  /// The functions that are dual to those, sorted by `carrier_entry` and without zeros.
  [[nodiscard]] std::vector<BasisEntry> basis(std::int32_t cell) const;
  /// Which of a cell's unknowns decide the tangential or the normal trace on one of its faces.
  [[nodiscard]] const std::vector<int>& unknowns_on_face(Shape shape, int face) const;

  /// The vector whose product with the physical field is what `functional` gives in `cell`. Not for several
  /// threads.
  [[nodiscard]] Point physical_direction(std::int32_t cell, const Functional& functional) const;
  /// For each owned unknown a key of its own that does not depend on the ranks. Collective.
  [[nodiscard]] std::vector<std::uint64_t> keys() const;

 private:
  struct Orientations;

  std::shared_ptr<const Mesh> mesh_;
  Family family_;
  int order_;
  std::shared_ptr<const IndexMap> map_;
  CellTable cell_dofs_;
  std::unique_ptr<const Orientations> orientations_;
};

}  // namespace infem
