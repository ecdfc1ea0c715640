#include "form/tensor.hpp"

#include <fmt/format.h>

#include <cassert>
#include <functional>
#include <numeric>

#include "form/calculus.hpp"
#include "form/node.hpp"
#include "form/small_matrix.hpp"
#include "form/uniform.hpp"
#include "infem/errors.hpp"

namespace infem::form {
namespace {

template <class Function>
Tensor generate(std::vector<int> shape, const Function& entry) {
  const int count = std::reduce(shape.begin(), shape.end(), 1, std::multiplies());
  std::vector<Expr> entries;
  entries.reserve(count);
  for (int index = 0; index < count; ++index) entries.push_back(entry(index));
  return {std::move(shape), std::move(entries)};
}

template <class Function>
Expr sum_over(int count, const Function& term) {
  std::vector<Operand> terms;
  terms.reserve(count);
  for (int index = 0; index < count; ++index) terms.push_back({term(index)});
  return make_sum(0, std::move(terms));
}

/// A number becomes the weight of the term, which saves a node for each entry of a network's matrices.
Operand product_term(const Expr& a, const Expr& b) {
  if (const auto number = a.number(); number && !b.number()) return {b, *number};
  if (const auto number = b.number(); number && !a.number()) return {a, *number};
  return {a * b};
}

[[noreturn]] void refuse(std::string_view need, const Tensor& found) {
  throw InputError(fmt::format("{}, but found {}", need, describe_shape(found)));
}

[[noreturn]] void refuse(std::string_view need, const Tensor& a, const Tensor& b) {
  throw InputError(fmt::format("{}, but found {} and {}", need, describe_shape(a), describe_shape(b)));
}

void require_one_shape(std::string_view operation, const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape()) refuse(fmt::format("{} needs two operands of one shape", operation), a, b);
}

/// Checks the left operand first, so that the message does not depend on the compiler.
Expr of_scalars(std::string_view operation, Expr (*function)(const Expr&, const Expr&), const Tensor& a,
                const Tensor& b) {
  const Expr& left = scalar_for(operation, a);
  return function(left, scalar_for(operation, b));
}

int square_size(std::string_view operation, const Tensor& a) {
  if (a.rank() != 2 || a.shape()[0] != a.shape()[1]) refuse(fmt::format("{} needs a square matrix", operation), a);
  return a.shape()[0];
}

int small_size(std::string_view operation, const Tensor& a) {
  const int size = square_size(operation, a);
  if (size > max_cofactor_size) refuse(fmt::format("{} needs a matrix of at most 3 by 3", operation), a);
  return size;
}

Expr spatial_derivative(const Expr& a, int axis) {
  return derivative(a, [axis](const Symbol& symbol) -> Expr {
    if (symbol.kind == Symbol::Kind::constant || is_uniform(symbol)) return 0;
    if (symbol.kind == Symbol::Kind::coordinate) return symbol.component == axis ? 1 : 0;
    if (symbol.kind == Symbol::Kind::unknown) {
      throw InputError("the unknown of solve has no gradient inside its equation, which holds at a single point");
    }
    if (symbol.kind != Symbol::Kind::field) {
      throw InputError("only fields and coordinates can be differentiated in space; move the normal n outside");
    }
    if (symbol.derivative != Symbol::value) {
      throw InputError(fmt::format(
          "this takes a second derivative of {}, and fields have only first derivatives; integrate by parts, as "
          "-div(grad(u))*test(u) becomes inner(grad(u), grad(test(u)))",
          symbol.name));
    }
    return Expr(Symbol{symbol.kind, symbol.name, symbol.component, axis, symbol.side});
  });
}

}  // namespace

Tensor::Tensor(std::vector<int> shape, std::vector<Expr> entries)
    : shape_(std::move(shape)), entries_(std::move(entries)) {
  assert(rank() <= 2 && std::ssize(entries_) == std::reduce(shape_.begin(), shape_.end(), 1, std::multiplies()));
}

const Expr& Tensor::scalar() const {
  if (rank() != 0) refuse("expected a scalar", *this);
  return entries_.front();
}

Tensor Tensor::operator[](int index) const {
  if (rank() == 0) refuse("an index needs a vector or a matrix", *this);
  if (index < 0 || index >= shape_[0]) {
    throw InputError(fmt::format("index {} is out of range for {}; indices run from 0 to {}", index,
                                 describe_shape(*this), shape_[0] - 1));
  }
  if (rank() == 1) return entries_[index];
  return generate({shape_[1]}, [&](int column) { return entries_[index * shape_[1] + column]; });
}

std::string describe_shape(const Tensor& a) {
  if (a.rank() == 0) return "a scalar";
  if (a.rank() == 1) return fmt::format("a vector of {}", a.shape()[0]);
  return fmt::format("a {} by {} matrix", a.shape()[0], a.shape()[1]);
}

const Expr& scalar_for(std::string_view operation, const Tensor& a) {
  if (a.rank() != 0) refuse(fmt::format("{} needs a scalar", operation), a);
  return a.scalar();
}

Tensor stack(std::span<const Tensor> parts) {
  if (parts.empty()) throw InputError("a vector needs at least one entry");
  const Tensor& first = parts.front();
  if (first.rank() == 2) refuse("a list holds scalars, or the rows of a matrix", first);
  std::vector<Expr> entries;
  for (const Tensor& part : parts) {
    if (part.shape() != first.shape()) refuse("the entries of a list need one shape", first, part);
    entries.insert(entries.end(), part.entries().begin(), part.entries().end());
  }
  std::vector<int> shape{static_cast<int>(parts.size())};
  if (first.rank() == 1) shape.push_back(first.shape()[0]);
  return {std::move(shape), std::move(entries)};
}

Tensor identity(int size) {
  return generate({size, size}, [size](int index) { return Expr(index / size == index % size ? 1 : 0); });
}

Tensor field_value(const std::string& name, int components) {
  if (components == 1) return field(name);
  return generate({components}, [&name](int component) { return field(name, component); });
}

Tensor normal(int dimension) {
  return generate({dimension}, [](int axis) { return Expr(Symbol{Symbol::Kind::normal, "", axis}); });
}

Tensor operator+(const Tensor& a, const Tensor& b) {
  require_one_shape("+", a, b);
  return generate(a.shape(), [&](int index) { return a.entries()[index] + b.entries()[index]; });
}

Tensor operator-(const Tensor& a, const Tensor& b) {
  require_one_shape("-", a, b);
  return generate(a.shape(), [&](int index) { return a.entries()[index] - b.entries()[index]; });
}

Tensor operator-(const Tensor& a) {
  return generate(a.shape(), [&](int index) { return -a.entries()[index]; });
}

Tensor operator*(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0) return generate(b.shape(), [&](int index) { return a.scalar() * b.entries()[index]; });
  if (b.rank() == 0) return b * a;
  if (a.rank() == 1) {
    throw InputError(
        fmt::format("* cannot multiply {} by {}; use dot(a, b) or inner(a, b)", describe_shape(a), describe_shape(b)));
  }
  return dot(a, b);
}

Tensor operator/(const Tensor& a, const Tensor& b) {
  if (b.rank() != 0) refuse("/ needs a scalar on its right", b);
  return generate(a.shape(), [&](int index) { return a.entries()[index] / b.scalar(); });
}

Tensor inner(const Tensor& a, const Tensor& b) {
  require_one_shape("inner", a, b);
  return sum_over(static_cast<int>(a.entries().size()),
                  [&](int index) { return product_term(a.entries()[index], b.entries()[index]); });
}

Tensor dot(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 && b.rank() == 0) return a * b;
  if (a.rank() == 0 || b.rank() == 0 || a.shape().back() != b.shape().front()) {
    refuse("this product needs the last size of one operand to be the first of the other", a, b);
  }
  const int shared = b.shape().front();
  const int columns = b.rank() == 2 ? b.shape()[1] : 1;
  std::vector<int> shape;
  if (a.rank() == 2) shape.push_back(a.shape()[0]);
  if (b.rank() == 2) shape.push_back(columns);
  return generate(std::move(shape), [&](int index) {
    return sum_over(shared, [&](int k) {
      return product_term(a.entries()[index / columns * shared + k], b.entries()[k * columns + index % columns]);
    });
  });
}

Tensor transpose(const Tensor& a) {
  if (a.rank() != 2) refuse("transpose needs a matrix", a);
  const int rows = a.shape()[0];
  const int columns = a.shape()[1];
  return generate({columns, rows}, [&](int index) { return a.entries()[index % rows * columns + index / rows]; });
}

Tensor sym(const Tensor& a) {
  square_size("sym", a);
  return (a + transpose(a)) / 2;
}

Tensor tr(const Tensor& a) {
  const int size = square_size("tr", a);
  return sum_over(size, [&](int index) { return a.entries()[index * size + index]; });
}

Tensor det(const Tensor& a) { return determinant(a.entries(), small_size("det", a)); }
Tensor inv(const Tensor& a) { return {a.shape(), inverse(a.entries(), small_size("inv", a))}; }

Tensor grad(const Tensor& a, int dimension) {
  if (a.rank() == 2) refuse("grad needs a scalar or a vector", a);
  std::vector<int> shape = a.shape();
  shape.push_back(dimension);
  return generate(std::move(shape),
                  [&](int index) { return spatial_derivative(a.entries()[index / dimension], index % dimension); });
}

Tensor div(const Tensor& a, int dimension) {
  if (a.rank() == 0 || a.shape().back() != dimension) {
    refuse(fmt::format("div needs a vector of {0} or a matrix of {0} columns", dimension), a);
  }
  return generate({a.shape().begin(), a.shape().end() - 1}, [&](int row) {
    return sum_over(dimension, [&](int axis) { return spatial_derivative(a.entries()[row * dimension + axis], axis); });
  });
}

Tensor curl(const Tensor& a, int dimension) {
  const auto slope = [&a](int component, int axis) { return spatial_derivative(a.entries()[component], axis); };
  const auto rotation = [&slope](int i, int j) { return slope(j, i) - slope(i, j); };
  const bool is_spatial_vector = a.shape() == std::vector{dimension};
  if (dimension == 2 && a.rank() == 0) return {{2}, {slope(0, 1), -slope(0, 0)}};
  if (dimension == 2 && is_spatial_vector) return rotation(0, 1);
  if (dimension == 3 && is_spatial_vector) return {{3}, {rotation(1, 2), rotation(2, 0), rotation(0, 1)}};
  refuse("curl needs a vector of 3 in 3D, and a scalar or a vector of 2 in 2D", a);
}

Tensor jump(const Tensor& a) {
  return generate(a.shape(), [&](int index) {
    return on_side(a.entries()[index], Symbol::Side::a) - on_side(a.entries()[index], Symbol::Side::b);
  });
}

Tensor avg(const Tensor& a) {
  return generate(a.shape(), [&](int index) {
    return (on_side(a.entries()[index], Symbol::Side::a) + on_side(a.entries()[index], Symbol::Side::b)) / 2;
  });
}

Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  const Expr& holds = scalar_for("the condition of where", condition);
  if (if_true.shape() != if_false.shape()) refuse("where needs two branches of one shape", if_true, if_false);
  return generate(if_true.shape(),
                  [&](int index) { return where(holds, if_true.entries()[index], if_false.entries()[index]); });
}

Tensor exp(const Tensor& a) { return exp(scalar_for("exp", a)); }
Tensor log(const Tensor& a) { return log(scalar_for("log", a)); }
Tensor sqrt(const Tensor& a) { return sqrt(scalar_for("sqrt", a)); }
Tensor sin(const Tensor& a) { return sin(scalar_for("sin", a)); }
Tensor cos(const Tensor& a) { return cos(scalar_for("cos", a)); }
Tensor tanh(const Tensor& a) { return tanh(scalar_for("tanh", a)); }
Tensor abs(const Tensor& a) { return abs(scalar_for("abs", a)); }
Tensor pow(const Tensor& base, const Tensor& exponent) { return of_scalars("^", pow, base, exponent); }
Tensor min(const Tensor& a, const Tensor& b) { return of_scalars("min", min, a, b); }
Tensor max(const Tensor& a, const Tensor& b) { return of_scalars("max", max, a, b); }
Tensor less(const Tensor& a, const Tensor& b) { return of_scalars("a comparison", less, a, b); }
Tensor less_equal(const Tensor& a, const Tensor& b) { return of_scalars("a comparison", less_equal, a, b); }
Tensor logical_and(const Tensor& a, const Tensor& b) { return of_scalars("\"and\"", logical_and, a, b); }
Tensor logical_or(const Tensor& a, const Tensor& b) { return of_scalars("\"or\"", logical_or, a, b); }

}  // namespace infem::form
