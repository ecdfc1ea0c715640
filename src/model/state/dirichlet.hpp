#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/reporter.hpp"
#include "model/parameters/parameter_space.hpp"
#include "model/points/point_map.hpp"
#include "model/state/state_space.hpp"
#include "operators/constraints.hpp"

namespace infem {

/// The fixed entries of the state and their values g. Some values move: with the parameters, or in a continuation.
/// Every method that computes is collective.
class Dirichlet {
 public:
  /// The load on each moving entry that this rank evaluates.
  using Reactions = std::vector<std::vector<double>>;

  /// `space` must outlive it.
  Dirichlet(const PdeDescription& description, const ModelMesh& mesh, const StateSpace& space,
            const ParameterSpace& parameters, const Variables& variables, Reporter& reporter);

  /// For each stored unknown of a field.
  [[nodiscard]] const std::vector<std::uint8_t>& is_fixed(std::size_t field) const { return fields_[field].is_fixed; }
  /// The same for multigrid. Null unless the field is in H1.
  [[nodiscard]] const std::shared_ptr<const Constraints>& constraints(std::size_t field) const {
    return fields_[field].constraints;
  }
  void set_zero(Vector& x) const;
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
  struct Field {
    std::vector<std::uint8_t> is_fixed;
    std::shared_ptr<const Constraints> constraints;
    mutable std::vector<double>
        given;  // until the first call of `start`: the owned entries, NaN where nothing is given
  };
  /// Those under one rule that this rank evaluates.
  struct Entries {
    std::size_t field;
    std::shared_ptr<const Layout> layout;
    LinearMap picking;  // from the field's unknowns
    std::string origin;
  };
  struct Moving {
    Entries entries;
    PointMap values;
  };

  void add_field(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
                 const Variables& variables, Reporter& reporter);
  [[nodiscard]] std::vector<double> read(const Entries& entries, const Vector& whole) const;
  [[nodiscard]] Vector scatter(const Reactions& values) const;

  const StateSpace& space_;
  std::vector<Field> fields_;
  Buffer owned_fixed_;
  std::vector<Moving> moving_;
  std::vector<Entries> pins_;
  mutable Vector start_;
};

}  // namespace infem
