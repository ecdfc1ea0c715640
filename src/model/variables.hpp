#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "operators/integral.hpp"

namespace infem {

// The names under which forms know the fields that go with an unknown. No user's field can have them.
inline std::string increment_name(const std::string& name) { return "increment(" + name + ")"; }
inline std::string adjoint_name(const std::string& name) { return "adjoint(" + name + ")"; }

using Alias = std::function<std::string(const std::string&)>;

/// The unknown fields of a problem, all on the state's mesh.
struct Variables {
  FormSpaces spaces;
  std::vector<std::string> states;  ///< with the multipliers of their means
  std::vector<std::string> parameters;
  std::vector<std::string> earlier{};  ///< the states of earlier steps, by `form::level_name`

  /// Adds the field with its test function, its increment, its adjoint and that one's increment.
  void add(const std::string& name, const std::shared_ptr<const FieldSpace>& space);
  /// Of the states.
  [[nodiscard]] std::vector<std::string> tests() const;
  /// What a step is given: the parameters and the earlier states.
  [[nodiscard]] std::vector<std::string> inputs() const;
  /// The states, then the inputs.
  [[nodiscard]] std::vector<std::string> all() const;
  [[nodiscard]] bool holds_parameter(std::span<const form::Expr> expressions) const;
};

/// The derivative of `expression` when each of the `fields` moves along its increment.
form::Expr along_increments(const form::Expr& expression, const std::vector<std::string>& fields);

/// The fields that forms read for one vector of unknowns. It may borrow that vector, which must then outlive it.
class Carriers {
 public:
  void borrow(const std::string& name, const Vector& field) { fields_[name] = &field; }
  void keep(const std::string& name, Vector field);

  /// Adds them to `values` under their own names, or under an `alias` of each.
  void bind(FieldValues& values, const Alias& alias = {}) const;
  [[nodiscard]] FieldValues added_to(FieldValues values, const Alias& alias = {}) const;

 private:
  FieldValues fields_;
  std::vector<std::unique_ptr<const Vector>> storage_;
};

/// A dual vector for some of the unknown fields; the others' are zero.
class Loads {
 public:
  void add(const std::string& name, Vector load, double factor = 1);
  void add(Loads others);
  /// Adds one field's vector to that of another, and leaves zero behind.
  void move(const std::string& from, const std::string& to);
  /// Leaves zero behind.
  [[nodiscard]] Vector take(const std::string& name, const std::shared_ptr<const Layout>& layout);

 private:
  std::map<std::string, Vector> vectors_;
};

}  // namespace infem
