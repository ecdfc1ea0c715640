#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "model/points/point_cloud.hpp"
#include "model/variables.hpp"
#include "operators/linear_form.hpp"
#include "operators/systems/facet_form.hpp"

namespace infem {

struct PointTerm {
  form::Expr density;
  std::shared_ptr<const PointCloud> cloud;
};

/// A sum of integrals and of values at points.
struct Terms {
  std::vector<Integral> integrals;
  std::vector<PointTerm> points;
  std::vector<FacetIntegral> facets{};

  [[nodiscard]] std::vector<form::Expr> densities() const;
  /// With `derive` of each density, and without the terms that this makes zero.
  [[nodiscard]] Terms derived(const std::function<form::Expr(const form::Expr&)>& derive) const;
  [[nodiscard]] bool empty() const { return integrals.empty() && points.empty() && facets.empty(); }
};

/// Terms that are linear in a test field, for each of its basis functions.
class Load {
 public:
  Load(const Terms& terms, const FormSpaces& spaces, const std::string& test);

  /// Collective.
  [[nodiscard]] Vector evaluate(const FieldValues& values, const PointValues& constants = {}) const;
  /// For several sets of values in one pass. Collective.
  [[nodiscard]] std::vector<Vector> evaluate_each(std::span<const FieldValues> columns,
                                                  const PointValues& constants = {}) const;

 private:
  struct PointPart {
    std::vector<form::Symbol> slots;
    PointExpressions factors;
  };

  std::shared_ptr<const FieldSpace> space_;
  std::optional<LinearForm> integrals_;
  std::optional<FacetForm> facets_;
  std::vector<PointPart> points_;
};

/// The derivatives of scalar terms by some fields.
class Gradient {
 public:
  Gradient(const Terms& terms, const FormSpaces& spaces, const std::vector<std::string>& fields);

  /// Collective.
  void add_to(Loads& loads, const FieldValues& values, const PointValues& constants = {}, double factor = 1) const {
    add_to_each({&loads, 1}, {&values, 1}, constants, factor);
  }
  void add_to_each(std::span<Loads> loads, std::span<const FieldValues> columns, const PointValues& constants = {},
                   double factor = 1) const;

 private:
  std::vector<std::pair<std::string, Load>> loads_;  // those that are not zero
};

}  // namespace infem
