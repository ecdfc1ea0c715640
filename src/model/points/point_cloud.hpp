#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "model/description.hpp"
#include "operators/integral.hpp"

namespace infem {

/// Points in this rank's cells. Fields are read there by sparse matrices on their device, so only the values at the
/// points reach the host. Nothing here communicates.
class PointCloud {
 public:
  PointCloud(std::shared_ptr<const Mesh> mesh, std::vector<CellPoint> places, PointValues constants = {});

  [[nodiscard]] std::size_t size() const { return places_.size(); }
  [[nodiscard]] const PointValues& constants() const { return constants_; }
  [[nodiscard]] std::vector<double> coordinates(int axis) const;

  /// The component and derivative of a field that `slot` names, at each point. The ghosts must be current.
  [[nodiscard]] std::vector<double> read(const FieldSpace& space, const form::Symbol& slot, const Vector& field) const;
  /// The transpose of `read`. The ghosts of `load` are yet to be summed.
  void add_transpose(const FieldSpace& space, const form::Symbol& slot, const std::vector<double>& values,
                     Vector& load) const;

 private:
  struct Sampler {
    SparseRows matrix, transpose;
  };
  [[nodiscard]] const Sampler& sampler(const FieldSpace& space, const form::Symbol& slot) const;

  std::shared_ptr<const Mesh> mesh_;
  std::vector<CellPoint> places_;
  PointValues constants_;
  mutable std::vector<Point> positions_;
  mutable std::map<std::tuple<std::shared_ptr<const Space>, int, int>, Sampler> samplers_;
};

/// Expressions at the points of a cloud.
class PointExpressions {
 public:
  PointExpressions(std::shared_ptr<const PointCloud> cloud, std::span<const form::Expr> outputs, FormSpaces spaces);

  [[nodiscard]] const PointCloud& cloud() const { return *cloud_; }
  /// [output][point]. `constants` are those that the cloud does not have. Collective.
  [[nodiscard]] std::vector<std::vector<double>> evaluate(const FieldValues& values,
                                                          const PointValues& constants = {}) const;

 private:
  std::shared_ptr<const PointCloud> cloud_;
  FormSpaces spaces_;
  form::Tape tape_;
};

}  // namespace infem
