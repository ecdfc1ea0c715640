#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

// The language of docs/expressions.md as C++. Operands of the wrong shape throw InputError.
namespace infem::api {

/// A scalar, a vector or a matrix whose numbers are known only when the problem is solved. It records what is done
/// with it, so loops and helper functions work, but `if` cannot: use `where`. Copies are cheap.
class Traced {
 public:
  struct Graph;

  // NOLINTBEGIN(google-explicit-constructor): numbers mix freely with traced values
  Traced(double number = 0);
  /// A vector from scalars, or a matrix from its rows.
  Traced(std::initializer_list<Traced> parts);
  // NOLINTEND(google-explicit-constructor)
  /// A vector, or a matrix of so many `rows`, from row-major numbers.
  explicit Traced(std::span<const double> numbers, std::optional<int> rows = {});
  explicit Traced(std::shared_ptr<const Graph> graph) : graph_(std::move(graph)) {}

  /// {}, {size} or {rows, columns}.
  [[nodiscard]] const std::vector<int>& shape() const;
  /// An entry of a vector or a row of a matrix, counted from 0.
  [[nodiscard]] Traced operator[](int index) const;
  /// The value of a scalar that depends on nothing.
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] const Graph& graph() const { return *graph_; }

  Traced& operator+=(const Traced& other);
  Traced& operator-=(const Traced& other);
  Traced& operator*=(const Traced& other);
  Traced& operator/=(const Traced& other);

 private:
  std::shared_ptr<const Graph> graph_;
};

/// What a function may use where it is traced: the fields, the coordinates, `n`, `cell_size`, `face_size` and the names
/// in `define`.
class Names {
 public:
  virtual ~Names() = default;
  /// Throws InputError for a name that means nothing here.
  [[nodiscard]] virtual Traced operator[](std::string_view name) const = 0;
  /// Of the mesh.
  [[nodiscard]] virtual int dimension() const = 0;
};

Traced operator+(const Traced& a, const Traced& b);
Traced operator-(const Traced& a, const Traced& b);
Traced operator-(const Traced& a);
/// A scalar times anything, or a matrix times a vector or a matrix.
Traced operator*(const Traced& a, const Traced& b);
/// Anything over a scalar.
Traced operator/(const Traced& a, const Traced& b);

// Conditions are 1 where they hold and 0 elsewhere.
Traced operator<(const Traced& a, const Traced& b);
Traced operator<=(const Traced& a, const Traced& b);
Traced operator>(const Traced& a, const Traced& b);
Traced operator>=(const Traced& a, const Traced& b);
Traced operator&&(const Traced& a, const Traced& b);
Traced operator||(const Traced& a, const Traced& b);
Traced operator!(const Traced& a);
/// A select on a scalar condition: a NaN in the branch not taken does no harm, in derivatives either.
Traced where(const Traced& condition, const Traced& if_true, const Traced& if_false);

// These five exist only while a function is being traced.
/// The test function of a state, or of one of its components.
Traced test(const Traced& state);
/// grad(u)[i][j] is du_i/dx_j.
Traced grad(const Traced& a);
Traced div(const Traced& a);
Traced curl(const Traced& a);
Traced identity();

/// In a residual of a problem with a `Time`. Twice over, it makes an equation of second order.
Traced dt(const Traced& a);

// For the densities of `Pde::facet`, whose `n` points from side a to side b.
/// The value on side a less that on side b.
Traced jump(const Traced& a);
/// The mean of the two sides.
Traced avg(const Traced& a);

/// A vector from scalars, or a matrix from its rows.
Traced stack(std::span<const Traced> parts);
/// Of all the entries. For many terms it is much quicker than a loop of `+=`.
Traced sum(const Traced& a);
Traced inner(const Traced& a, const Traced& b);
Traced dot(const Traced& a, const Traced& b);
Traced transpose(const Traced& a);
Traced sym(const Traced& a);
Traced tr(const Traced& a);

// Entry by entry; a scalar stands for every entry.
Traced pow(const Traced& base, const Traced& exponent);
Traced min(const Traced& a, const Traced& b);
Traced max(const Traced& a, const Traced& b);
Traced exp(const Traced& a);
Traced log(const Traced& a);
Traced sqrt(const Traced& a);
Traced sin(const Traced& a);
Traced cos(const Traced& a);
Traced tanh(const Traced& a);
Traced abs(const Traced& a);

}  // namespace infem::api
