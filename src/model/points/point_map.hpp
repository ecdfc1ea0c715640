#pragma once

#include "model/terms.hpp"

namespace infem {

/// A few numbers F that depend on the unknown fields, with their first and second derivatives. Every method is
/// collective.
class Readout {
 public:
  virtual ~Readout() = default;

  [[nodiscard]] virtual std::vector<double> values(const FieldValues& at) const = 0;
  /// F' times the increments of the fields.
  [[nodiscard]] virtual std::vector<double> increments(const FieldValues& at) const = 0;
  /// The gradient of weightsᵀ F.
  virtual void add_transpose(Loads& loads, const FieldValues& at, std::span<const double> weights) const = 0;
  /// The Hessian of weightsᵀ F, times the increments.
  virtual void add_curvature(Loads& loads, const FieldValues& at, std::span<const double> weights) const = 0;
};

/// Expressions at this rank's points of a cloud, [point][expression].
class PointMap final : public Readout {
 public:
  PointMap(const std::shared_ptr<const PointCloud>& cloud, const std::vector<form::Expr>& expressions,
           const Variables& variables);

  [[nodiscard]] std::vector<double> values(const FieldValues& at) const override;
  [[nodiscard]] std::vector<double> increments(const FieldValues& at) const override;
  void add_transpose(Loads& loads, const FieldValues& at, std::span<const double> weights) const override;
  void add_curvature(Loads& loads, const FieldValues& at, std::span<const double> weights) const override;

 private:
  PointMap(const std::shared_ptr<const PointCloud>& cloud, const std::vector<form::Expr>& expressions,
           const std::vector<form::Expr>& increments, const Variables& variables);
  [[nodiscard]] PointValues as_constants(std::span<const double> weights) const;

  std::size_t width_;
  PointExpressions values_, increments_;
  Gradient transpose_, curvature_;
};

}  // namespace infem
