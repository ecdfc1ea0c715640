#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/reporter.hpp"
#include "model/parameters/parameter_space.hpp"
#include "model/points/point_map.hpp"
#include "operators/constraints.hpp"

namespace infem {

/// The fixed entries of the state and their values g. Some values move: with the parameters, or in a continuation.
/// Every method that computes is collective.
class Dirichlet {
 public:
  /// The load on each moving entry that this rank evaluates.
  using Reactions = std::vector<std::vector<double>>;

  Dirichlet(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
            const Variables& variables, Reporter& reporter);

  [[nodiscard]] const std::shared_ptr<const Constraints>& constraints() const { return constraints_; }
  [[nodiscard]] bool moves() const { return !moving_.empty(); }

  /// A state whose free entries hold the initial guess, or else the mean of the fixed ones. Solves then find only the
  /// departure from it, so that an offset such as 300 K or 1e5 Pa costs no digits. Its moving entries are those of the
  /// first call.
  [[nodiscard]] const Vector& start(const FieldValues& at) const;
  /// What takes the moving entries of `state` to their values; zero elsewhere.
  [[nodiscard]] Vector jump(const Vector& state, const FieldValues& at) const;
  /// g' times the parameters' increments.
  [[nodiscard]] Vector increment(const FieldValues& at) const;

  [[nodiscard]] Reactions reactions(const Vector& load) const;
  /// The gradient of reactionsᵀ g, and its Hessian times the increments.
  void add_transpose(Loads& loads, const FieldValues& at, const Reactions& reactions) const;
  void add_curvature(Loads& loads, const FieldValues& at, const Reactions& reactions) const;

  [[nodiscard]] bool has_pins() const { return !pins_.empty(); }
  /// A pin should only choose among solutions. Warns if the `residual` shows that it carries part of the `load`.
  void check_pins(const Vector& residual, const Vector& load, Reporter& reporter) const;

 private:
  /// Entries of one component under one condition.
  struct Entries {
    std::shared_ptr<const PointCloud> cloud;
    form::Symbol slot;
    std::string origin;
  };
  struct Moving {
    Entries entries;
    PointMap values;
  };

  [[nodiscard]] Vector scatter(const Reactions& values) const;

  std::shared_ptr<const FieldSpace> space_;
  std::shared_ptr<const Constraints> constraints_;
  std::vector<Moving> moving_;
  std::vector<Entries> pins_;
  // Until the first call of `start`: the owned entries, NaN where nothing is given.
  mutable std::vector<double> given_;
  mutable Vector start_;
};

}  // namespace infem
