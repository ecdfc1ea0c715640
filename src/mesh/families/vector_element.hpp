#pragma once

#include <memory>
#include <vector>

#include "mesh/families/entities.hpp"
#include "mesh/families/vector_space.hpp"

// Private to this layer.
namespace infem {

/// The unknowns within one edge, face or cell, and the basis functions that are dual to them.
struct EntityFunctions {
  std::vector<Functional> functionals;
  std::vector<BasisEntry> basis;
};

/// MFEM's Nédélec or Raviart-Thomas element. Its unknowns are numbered as `reference_entities` are, with those of the
/// interior last.
class VectorElement {
 public:
  VectorElement(Shape shape, Family family, int order);
  ~VectorElement();

  [[nodiscard]] int size() const { return firsts_.back(); }
  [[nodiscard]] int first_within(int entity) const { return firsts_[entity]; }
  [[nodiscard]] int count_within(int entity) const { return firsts_[entity + 1] - firsts_[entity]; }

  /// The unknowns are defined by the order of the entity's `corners` alone, so all cells that list the same vertices in
  /// the same order have the same unknowns there, whatever their shapes.
  [[nodiscard]] EntityFunctions within(int entity, const Entity& corners) const;
  [[nodiscard]] EntityFunctions interior() const;

 private:
  struct Library;

  Shape shape_;
  Family family_;
  int order_;
  std::unique_ptr<const Library> library_;
  std::vector<std::vector<int>> mfem_numbers_;  // [entity]
  std::vector<int> firsts_ = {0};
};

}  // namespace infem
