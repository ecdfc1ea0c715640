#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace infem::form {

/// A leaf of the graph: a number that is known only when the expression is evaluated.
struct Symbol {
  enum class Kind : std::uint8_t {
    coordinate,  ///< x, y or z, by `component`
    normal,      ///< of the outward unit normal, by `component`
    field,       ///< one component of the field `name`, or its derivative along an axis
    constant,    ///< the named constant `name`: an input, never folded in
    weight,      ///< of the quadrature point, on the reference cell
    measure,     ///< the volume or area that the quadrature point stands for
    random,      ///< uniform in (0, 1), independent for each point and `component`
    unknown,     ///< a variable of an inner equation, which means nothing outside it
  };
  /// Of a face between two cells.
  enum class Side : std::uint8_t { none, a, b };
  static constexpr int value = -1;

  Kind kind = Kind::field;
  std::string name;
  int component = 0;
  int derivative = value;  ///< the axis, or `value`
  Side side = Side::none;  ///< of a field

  [[nodiscard]] bool is_of_field(const std::string& field) const { return kind == Kind::field && name == field; }
  /// The same slot of another field.
  [[nodiscard]] Symbol of_field(const std::string& field) const { return {kind, field, component, derivative, side}; }
  auto operator<=>(const Symbol&) const = default;
};

struct Node;

/// A scalar expression: an immutable, cheaply copied handle to a node of a shared graph. Nodes are simplified as they
/// are made and hash-consed, so `==` compares structure in constant time.
class Expr {
 public:
  Expr(double number = 0);  // NOLINT(google-explicit-constructor): numbers mix freely with expressions
  explicit Expr(const Symbol& symbol);

  /// For walks over the graph; see form/node.hpp.
  [[nodiscard]] const Node& node() const { return *node_; }
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] bool is_zero() const { return number() == 0.0; }
  bool operator==(const Expr& other) const { return node_ == other.node_; }

 private:
  friend Expr intern(Node node);
  explicit Expr(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator-(const Expr& a);
Expr pow(const Expr& base, const Expr& exponent);
Expr exp(const Expr& a);
Expr log(const Expr& a);
Expr sqrt(const Expr& a);
Expr sin(const Expr& a);
Expr cos(const Expr& a);
Expr tanh(const Expr& a);
Expr abs(const Expr& a);
Expr tan(const Expr& a);
Expr asin(const Expr& a);
Expr acos(const Expr& a);
Expr atan(const Expr& a);
Expr sinh(const Expr& a);
Expr cosh(const Expr& a);
Expr asinh(const Expr& a);
Expr acosh(const Expr& a);
Expr atanh(const Expr& a);
Expr erf(const Expr& a);
Expr log1p(const Expr& a);
Expr expm1(const Expr& a);
Expr floor(const Expr& a);
Expr sign(const Expr& a);
Expr atan2(const Expr& y, const Expr& x);
Expr min(const Expr& a, const Expr& b);
Expr max(const Expr& a, const Expr& b);

// Conditions are 1 where they hold and 0 elsewhere. As an operand, anything but 0 holds.
Expr less(const Expr& a, const Expr& b);
Expr less_equal(const Expr& a, const Expr& b);
Expr logical_and(const Expr& a, const Expr& b);
Expr logical_or(const Expr& a, const Expr& b);
/// A select: a NaN in the branch not taken does no harm, in derivatives either.
Expr where(const Expr& condition, const Expr& if_true, const Expr& if_false);

Expr coordinate(int axis);
Expr field(const std::string& name, int component = 0, int derivative = Symbol::value);

/// The name of the field that `test(name)` stands for. No user's field can have it.
inline std::string test_name(const std::string& name) { return "test(" + name + ")"; }

}  // namespace infem::form
