#include "form/tape.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

#include "form/calculus.hpp"
#include "form/curve.hpp"
#include "form/program.hpp"

namespace infem::form {
namespace {

double execute(Opcode opcode, double a, double b, double c) {
  switch (opcode) {
    case Opcode::add:
      return a + b;
    case Opcode::subtract:
      return a - b;
    case Opcode::multiply:
      return a * b;
    case Opcode::divide:
      return a / b;
    case Opcode::multiply_add:
      return a * b + c;
    case Opcode::negate:
      return -a;
    case Opcode::power:
      return std::pow(a, b);
    case Opcode::exp:
      return std::exp(a);
    case Opcode::log:
      return std::log(a);
    case Opcode::sqrt:
      return std::sqrt(a);
    case Opcode::sin:
      return std::sin(a);
    case Opcode::cos:
      return std::cos(a);
    case Opcode::tanh:
      return std::tanh(a);
    case Opcode::abs:
      return std::abs(a);
    case Opcode::min:
      return std::min(a, b);
    case Opcode::max:
      return std::max(a, b);
    case Opcode::less:
      return a < b ? 1 : 0;
    case Opcode::less_equal:
      return a <= b ? 1 : 0;
    case Opcode::select:
      return a != 0 ? b : c;
    case Opcode::atan:
      return std::atan(a);
    case Opcode::erf:
      return std::erf(a);
    case Opcode::log1p:
      return std::log1p(a);
    case Opcode::expm1:
      return std::expm1(a);
    case Opcode::floor:
      return std::floor(a);
    default:
      return a;
  }
}

Tape finish(Program program, const std::vector<Symbol>& inputs) {
  share_pairs(program, Opcode::multiply);
  share_pairs(program, Opcode::add);
  return allocate(binarize(program), inputs);
}

}  // namespace

int operand_count(Opcode opcode) {
  using enum Opcode;
  if (opcode == loop) return 0;
  if (opcode == multiply_add || opcode == select) return 3;
  constexpr std::array binary = {add, subtract, multiply, divide, power, min, max, less, less_equal};
  return std::ranges::count(binary, opcode) > 0 ? 2 : 1;
}

bool has_result(Opcode opcode) { return opcode != Opcode::loop && opcode != Opcode::repeat; }
bool reads_curve(Opcode opcode) { return opcode == Opcode::locate || opcode == Opcode::fetch; }

Tape compile(std::span<const Expr> outputs) {
  const std::vector<Symbol> inputs = symbols(outputs);
  Program program = lower(outputs);
  // Factoring a sum can break up a product that other sums would have shared, so both ways are tried.
  std::optional<Program> with_factors = factor_sums(program);
  Tape plain = finish(std::move(program), inputs);
  if (!with_factors) return plain;
  Tape factored = finish(std::move(*with_factors), inputs);
  return factored.code.size() < plain.code.size() ? std::move(factored) : std::move(plain);
}

void evaluate(const Tape& tape, std::span<double> slots) {
  assert(std::ssize(slots) >= tape.slot_count());
  std::ranges::copy(tape.numbers, slots.begin() + tape.first_number());
  for (std::ptrdiff_t next = 0; next < std::ssize(tape.code);) {
    const auto& [opcode, result, a, b, c, detail] = tape.code[next++];
    if (opcode == Opcode::repeat) {
      if (slots[a] != 0) next -= detail + 1;
    } else if (opcode == Opcode::locate) {
      slots[result] = static_cast<double>(tape.curves[detail]->locate(slots[a]));
    } else if (opcode == Opcode::fetch) {
      slots[result] = tape.curves[detail]->numbers()[static_cast<std::size_t>(slots[a])];
    } else if (opcode != Opcode::loop) {
      slots[result] = execute(opcode, slots[a], slots[b], slots[c]);
    }
  }
}

double constant_value(const Expr& expression) {
  const Tape tape = compile({&expression, 1});
  std::vector<double> slots(tape.slot_count());
  evaluate(tape, slots);
  return slots[tape.first_output()];
}

}  // namespace infem::form
