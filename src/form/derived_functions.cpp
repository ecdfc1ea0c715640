// The functions that have no opcode, from those that do. Each formula keeps its digits over the whole range.
#include <numbers>

#include "form/program.hpp"

namespace infem::form {
namespace {

/// A value of a program, with arithmetic that is emitted as written. The graph would regroup it.
class Emitted {
 public:
  Emitted(Program& program, int index) : program_(&program), index_(index) {}

  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] Emitted number(double value) const { return {*program_, program_->leaf(value)}; }
  template <class... Others>
  [[nodiscard]] Emitted with(Opcode opcode, const Others&... others) const {
    return {*program_, program_->emit(opcode, {index_, others.index_...})};
  }

  Emitted operator+(const Emitted& other) const { return with(Opcode::add, other); }
  Emitted operator-(const Emitted& other) const { return with(Opcode::subtract, other); }
  Emitted operator*(const Emitted& other) const { return with(Opcode::multiply, other); }
  Emitted operator/(const Emitted& other) const { return with(Opcode::divide, other); }
  Emitted operator<(const Emitted& other) const { return with(Opcode::less, other); }
  [[nodiscard]] Emitted signed_like(const Emitted& other) const {
    return (other < number(0)).with(Opcode::select, with(Opcode::negate), *this);
  }

 private:
  Program* program_;
  int index_;
};

Emitted emit_atan2(const Emitted& y, const Emitted& x) {
  using enum Opcode;
  const Emitted rise = y.with(abs), run = x.with(abs), is_steep = run < rise;
  const Emitted ratio = is_steep.with(select, run, rise) / is_steep.with(select, rise, run);
  const Emitted shallow = (rise + run).with(select, ratio, x.number(0)).with(atan);
  const Emitted acute = is_steep.with(select, x.number(std::numbers::pi / 2) - shallow, shallow);
  return (x < x.number(0)).with(select, x.number(std::numbers::pi) - acute, acute).signed_like(y);
}

Emitted emit_unary(Operation operation, const Emitted& x) {
  using enum Opcode;
  const Emitted half = x.number(0.5), one = x.number(1), two = x.number(2), size = x.with(abs);
  // Where the square of the argument swamps 1, and may overflow.
  const auto or_logarithm = [&](const Emitted& argument, const Emitted& moderate) {
    return (x.number(1e9) < argument).with(select, argument.with(log) + x.number(std::numbers::ln2), moderate);
  };
  switch (operation) {
    case Operation::tan:
      return x.with(sin) / x.with(cos);
    case Operation::asin:
      return (x / ((one - x) * (one + x)).with(sqrt)).with(atan);
    case Operation::acos:
      return two * ((one - x) / (one + x)).with(sqrt).with(atan);
    case Operation::sinh: {  // by the half angle, since exp(x) overflows a little before this does
      const Emitted rise = (half * size.with(min, x.number(1000))).with(expm1), root = rise + one;
      return ((half * (rise + rise / root)) * (root + one / root)).signed_like(x);
    }
    case Operation::cosh: {
      const Emitted root = (half * size).with(exp);
      return (half * root) * root + half / (root * root);
    }
    case Operation::asinh:
      return or_logarithm(size, (size + x * x / (one + (one + x * x).with(sqrt))).with(log1p)).signed_like(x);
    case Operation::acosh:
      return or_logarithm(x, ((x - one) + (x - one).with(sqrt) * (x + one).with(sqrt)).with(log1p));
    default:
      return (half * (two * size / (one - size)).with(log1p)).signed_like(x);  // atanh
  }
}

}  // namespace

int emit_derived(Program& program, Operation operation, std::span<const int> operands) {
  const Emitted first(program, operands[0]);
  return (operation == Operation::atan2 ? emit_atan2(first, {program, operands[1]}) : emit_unary(operation, first))
      .index();
}

}  // namespace infem::form
