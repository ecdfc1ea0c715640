#include "form/tape.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "form/calculus.hpp"
#include "form/program.hpp"

namespace infem::form {
namespace {

double execute(Opcode opcode, double a, double b, double c) {
  switch (opcode) {
    case Opcode::copy:
      break;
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
  }
  return a;
}

Tape finish(Program program, const std::vector<Symbol>& inputs) {
  share_pairs(program, Opcode::multiply);
  share_pairs(program, Opcode::add);
  return allocate(binarize(program), inputs);
}

}  // namespace

Tape compile(std::span<const Expr> outputs) {
  const std::vector<Symbol> inputs = symbols(outputs);
  Program program = lower(outputs);
  // Factoring a sum can break up a product that other sums would have shared, so both ways are tried.
  Tape factored = finish(factor_sums(program), inputs);
  Tape plain = finish(std::move(program), inputs);
  return factored.code.size() < plain.code.size() ? std::move(factored) : std::move(plain);
}

void evaluate(const Tape& tape, std::span<double> slots) {
  assert(std::ssize(slots) >= tape.slot_count());
  std::ranges::copy(tape.numbers, slots.begin() + tape.first_number());
  for (const Instruction& step : tape.code) {
    slots[step.result] = execute(step.opcode, slots[step.a], slots[step.b], slots[step.c]);
  }
}

}  // namespace infem::form
