#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "form/expression.hpp"

namespace infem::form {

enum class Opcode : std::uint8_t {
  copy,          ///< a
  add,           ///< a + b
  subtract,      ///< a - b
  multiply,      ///< a b
  divide,        ///< a / b
  multiply_add,  ///< a b + c
  negate,
  power,  ///< a ^ b; small whole exponents have become products
  exp,
  log,
  sqrt,
  sin,
  cos,
  tanh,
  abs,
  min,
  max,
  less,        ///< 1 if a < b, else 0
  less_equal,  ///< 1 if a <= b, else 0
  select,      ///< b if a is not 0, else c
  atan,
  erf,
  log1p,
  expm1,
  floor,
  locate,  ///< where the piece that holds a starts, among the numbers of the curve `detail`
  fetch,   ///< the number of the curve `detail` at the place a
  loop,    ///< does nothing. The next `detail` instructions are a loop and what sets it up; later ones only read its
           ///< slots.
  repeat,  ///< goes back `detail` instructions if a is not 0. Where a is 0 it does no harm to go back too.
};

int operand_count(Opcode opcode);
bool has_result(Opcode opcode);
bool reads_curve(Opcode opcode);

class Curve;

/// Operands that the opcode does not use are 0.
struct Instruction {
  Opcode opcode;
  std::int32_t result, a, b, c;
  std::int32_t detail = 0;
};

/// Expressions as code over numbered slots, in this order: inputs, numbers, outputs, temporaries.
/// Only outputs and temporaries are written; each output is written once, and temporaries are reused.
/// A result may share its slot with an operand, and an output may be an operand once it is written.
struct Tape {
  std::vector<Symbol> inputs;  ///< sorted
  std::vector<double> numbers;
  std::int32_t output_count = 0;
  std::int32_t temporary_count = 0;
  std::vector<Instruction> code;  ///< straight but for the loops of inner solves
  std::vector<std::shared_ptr<const Curve>> curves;

  [[nodiscard]] std::int32_t first_number() const { return static_cast<std::int32_t>(inputs.size()); }
  [[nodiscard]] std::int32_t first_output() const { return first_number() + static_cast<std::int32_t>(numbers.size()); }
  [[nodiscard]] std::int32_t first_temporary() const { return first_output() + output_count; }
  [[nodiscard]] std::int32_t slot_count() const { return first_temporary() + temporary_count; }
};

Tape compile(std::span<const Expr> outputs);

/// Runs the tape at one point, on the host. `slots` has `slot_count()` entries and starts with the inputs' values.
void evaluate(const Tape& tape, std::span<double> slots);
/// Of an expression without symbols.
double constant_value(const Expr& expression);

}  // namespace infem::form
