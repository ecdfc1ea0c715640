#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/reporter.hpp"
#include "model/parameters/parameter_space.hpp"
#include "model/state/moving_entries.hpp"
#include "operators/constraints.hpp"

namespace infem {

/// The fixed entries of the state and their values g. Every method that computes is collective.
class Dirichlet {
 public:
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
  [[nodiscard]] const MovingEntries& moving() const { return moving_; }
  [[nodiscard]] bool moves() const { return !moving_.empty(); }

  /// A state whose free entries hold the initial guess, or else the mean of the fixed ones. Solves then find only the
  /// departure from it, so that an offset such as 300 K or 1e5 Pa costs no digits. Its moving entries are those of the
  /// first call.
  [[nodiscard]] const Vector& start(const FieldValues& at) const;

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

  void add_field(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
                 const Variables& variables, Reporter& reporter);

  const StateSpace& space_;
  std::vector<Field> fields_;
  Buffer owned_fixed_;
  MovingEntries moving_;
  std::vector<PickedEntries> pins_;
  mutable Vector start_;
};

}  // namespace infem
