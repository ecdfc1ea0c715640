#pragma once

#include <memory>
#include <vector>

#include "model/description.hpp"
#include "operators/field_space.hpp"

namespace infem {

/// The operator B that reads every component of a field at points. Each reading belongs to the rank of its cell.
/// Every method is collective.
class PointSampler {
 public:
  /// Throws InputError if a point is outside the mesh.
  PointSampler(std::shared_ptr<const FieldSpace> space, const PointSet& points);

  [[nodiscard]] Vector apply(const Vector& field) const;
  [[nodiscard]] Vector apply_transpose(const Vector& readings) const;

  /// Between a vector of readings and their list, [point][component], which every rank has.
  [[nodiscard]] Vector distribute(const std::vector<double>& values) const;
  [[nodiscard]] std::vector<double> collect(const Vector& readings) const;

 private:
  std::shared_ptr<const FieldSpace> space_;
  std::vector<std::size_t> places_;  // of this rank's readings in the list
  std::shared_ptr<const Layout> layout_;
  SparseRows matrix_, transpose_;
};

}  // namespace infem
