#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "model/parameters/parameter_block.hpp"
#include "model/variables.hpp"
#include "operators/concatenation.hpp"

namespace infem {

/// All the parameters as one vector, which is what inference sees. Every method that computes is collective.
class ParameterSpace {
 public:
  /// `mesh` and `reporter` must outlive it.
  ParameterSpace(const std::vector<ParameterDescription>& parameters, const ModelMesh& mesh,
                 const SolverPlan::Options& solver, Reporter& reporter);

  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return whole_.layout(); }
  [[nodiscard]] std::size_t size() const { return blocks_.size(); }
  [[nodiscard]] const ParameterBlock& operator[](std::size_t block) const { return *blocks_[block]; }

  [[nodiscard]] Vector part(const Vector& whole, std::size_t block) const { return whole_.part(whole, block); }
  /// The vector with `make(i)` for each block i.
  [[nodiscard]] Vector join(const std::function<Vector(std::size_t)>& make) const { return whole_.join(make); }
  /// The vector with `apply(i, part i of whole)` for each block i.
  [[nodiscard]] Vector transform(const Vector& whole,
                                 const std::function<Vector(std::size_t, const Vector&)>& apply) const;

  [[nodiscard]] Carriers carriers(const Vector& whole) const;
  /// The transpose, of the parameters' part of `loads`.
  [[nodiscard]] Vector take(Loads& loads) const;

  [[nodiscard]] Vector interpolate(const ParameterValue& value) const;
  [[nodiscard]] Vector solve_mass(const Vector& g, double tolerance) const;

  /// On the carrier of a block: 1 where it lives.
  [[nodiscard]] Vector coverage(std::size_t block) const;
  /// Throws InputError if `value` holds a parameter that lives on faces, but not on all of these. Null is the cells.
  void require_defined(const FieldValue& value, const Faces* faces) const;

 private:
  std::vector<std::unique_ptr<const ParameterBlock>> blocks_;
  Concatenation whole_;
};

}  // namespace infem
