#include "operators/gpu/point_code.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <stdexcept>
#include <string_view>

#include "form/curve.hpp"
#include "operators/gpu/matrix_products.hpp"

namespace infem::gpu {
namespace {

/// Of the operands {0}, {1} and {2}, and of the curve {3} with {4} breaks. Minima and maxima treat a NaN as the CPU's
/// do.
std::string_view formula(form::Opcode opcode) {
  using enum form::Opcode;
  // clang-format off
  switch (opcode) {
    case copy: return "{0}";
    case add: return "{0} + {1}";
    case subtract: return "{0} - {1}";
    case multiply: return "{0} * {1}";
    case divide: return "{0} / {1}";
    case multiply_add: return "{0} * {1} + {2}";
    case negate: return "-{0}";
    case power: return "pow({0}, {1})";
    case exp: return "exp({0})";
    case log: return "log({0})";
    case sqrt: return "sqrt({0})";
    case sin: return "sin({0})";
    case cos: return "cos({0})";
    case tanh: return "tanh({0})";
    case abs: return "fabs({0})";
    case min: return "{1} < {0} ? {1} : {0}";
    case max: return "{0} < {1} ? {1} : {0}";
    case less: return "{0} < {1} ? 1.0 : 0.0";
    case less_equal: return "{0} <= {1} ? 1.0 : 0.0";
    case select: return "{0} != 0 ? {1} : {2}";
    case atan: return "atan({0})";
    case erf: return "erf({0})";
    case log1p: return "log1p({0})";
    case expm1: return "expm1({0})";
    case floor: return "floor({0})";
    case locate: return "locate_piece(numbers + {3}, {4}, {0})";
    case fetch: return "numbers[{3} + (int){0}]";
    case loop: case repeat: break;
  }
  // clang-format on
  throw std::logic_error("a tape holds an unknown operation");
}

/// Beyond this many in a kernel, functions are called and not inlined, which would take long to compile.
constexpr std::ptrdiff_t max_inlined_functions = 16;

bool is_long_function(form::Opcode opcode) {
  using enum form::Opcode;
  return std::ranges::count(std::array{exp, log, sin, cos, tanh, atan, erf, log1p, expm1}, opcode) > 0;
}

/// `names` are those of the tape's slots. Its curves join the numbers, so their sizes cost the compiler nothing.
void add_instructions(const form::Tape& tape, const std::vector<std::string>& names, PointCode& code) {
  std::vector<std::pair<std::size_t, int>> curves;
  for (const auto& curve : tape.curves) {
    curves.emplace_back(code.numbers.size(), curve->break_count());
    code.numbers.insert(code.numbers.end(), curve->numbers().begin(), curve->numbers().end());
  }
  std::set<std::ptrdiff_t> loop_starts;
  for (std::ptrdiff_t i = 0; i < std::ssize(tape.code); ++i) {
    if (tape.code[i].opcode == form::Opcode::repeat) loop_starts.insert(i - tape.code[i].detail);
  }
  const auto rolled = roll_matrix_products(tape, names, code.numbers);
  const bool calls =
      std::ranges::count_if(tape.code, is_long_function, &form::Instruction::opcode) > max_inlined_functions;
  for (std::ptrdiff_t i = 0; i < std::ssize(tape.code); ++i) {
    const auto& [opcode, result, a, b, c, detail] = tape.code[i];
    if (loop_starts.contains(i)) code.statements.emplace_back("INFEM_NO_UNROLL do {");
    if (opcode == form::Opcode::repeat) code.statements.push_back(fmt::format("}} while ({} != 0);", names[a]));
    if (const auto& statements = rolled[i]; statements && !statements->empty()) code.statements.push_back(*statements);
    if (rolled[i] || !form::has_result(opcode)) continue;
    const auto [offset, breaks] = form::reads_curve(opcode) ? curves[detail] : std::pair<std::size_t, int>();
    std::string value = fmt::format(fmt::runtime(formula(opcode)), names[a], names[b], names[c], offset, breaks);
    if (calls && is_long_function(opcode)) {
      const std::string name = value.substr(0, value.find('('));
      code.functions.insert(fmt::format("INFEM_CALLED real call_{0}(real x) {{ return {0}(x); }}\n", name));
      value.insert(0, "call_");
    }
    code.statements.push_back(fmt::format("{} = {};", names[result], value));
  }
}

/// The terms work on physical slots, `trial<slot>` and `test<slot>`, between two products with the cell's map.
PointCode mapped_point_code(const BilinearPlan& plan) {
  PointCode code;
  code.coefficient_count = plan.coefficient_count;
  const int dimension = plan.field.basis.dimension;
  const auto first_derivative = [&](int slot) { return slot - slot % (dimension + 1) + 1; };
  const auto input = [&](int slot) {
    const auto place = std::ranges::find(code.inputs, slot, &PointCode::Input::slot) - code.inputs.begin();
    if (place == std::ssize(code.inputs)) code.inputs.push_back({0, slot});
    return fmt::format("in[{}]", place);
  };
  const auto add_to_output = [&](int slot, const std::string& value) {
    const auto place = std::ranges::find(code.test_slots, slot) - code.test_slots.begin();
    const bool is_new = place == std::ssize(code.test_slots);
    if (is_new) code.test_slots.push_back(slot);
    code.statements.push_back(fmt::format("out[{}] {} {};", place, is_new ? "=" : "+=", value));
  };
  const auto map = [&](int axis, int slot) {
    return fmt::format("MAP({}, {})", axis * dimension + slot - first_derivative(slot), dimension * dimension);
  };
  std::set<int> trial_slots;
  std::set<int> test_slots;
  for (const auto& [test, trial, coefficient, factor] : plan.terms) {
    if (trial_slots.insert(trial).second) {
      std::vector<std::string> summands;
      if (trial < first_derivative(trial)) summands.push_back(input(trial));
      for (int axis = 0; trial >= first_derivative(trial) && axis < dimension; ++axis) {
        summands.push_back(map(axis, trial) + " * " + input(first_derivative(trial) + axis));
      }
      code.statements.push_back(fmt::format("const real trial{} = {};", trial, fmt::join(summands, " + ")));
    }
    if (test_slots.insert(test).second) code.statements.push_back(fmt::format("real test{} = 0;", test));
    code.statements.push_back(fmt::format("test{} += numbers[{}] * COEFFICIENT({}) * trial{};", test,
                                          code.numbers.size(), coefficient, trial));
    code.numbers.push_back(factor);
  }
  for (const int test : test_slots) {
    if (test < first_derivative(test)) add_to_output(test, fmt::format("test{}", test));
    for (int axis = 0; test >= first_derivative(test) && axis < dimension; ++axis) {
      add_to_output(first_derivative(test) + axis, fmt::format("{} * test{}", map(axis, test), test));
    }
  }
  code.output_count = static_cast<int>(code.test_slots.size());
  return code;
}

}  // namespace

PointCode point_code(const FormPlan& plan) {
  const form::Tape& tape = plan.tape;
  PointCode code;
  code.output_count = tape.output_count;
  code.test_slots = plan.test_slots;
  code.numbers = tape.numbers;
  code.numbers.insert(code.numbers.end(), plan.weights.begin(), plan.weights.end());

  std::vector<std::string> names;  // of the tape's slots
  for (const FormPlan::Input& input : plan.inputs) {
    if (input.kind == FormPlan::Input::Kind::weight) {
      names.push_back(fmt::format("numbers[{} + point]", tape.numbers.size()));
    } else if (input.kind == FormPlan::Input::Kind::random) {
      names.push_back(fmt::format("random{}", input.index));
      code.statements.push_back(fmt::format("const real {} = RANDOM({});", names.back(), input.index));
    } else {
      names.push_back(fmt::format("in[{}]", code.inputs.size()));
      code.inputs.push_back({input.index, input.slot});
    }
  }
  for (std::size_t i = 0; i < tape.numbers.size(); ++i) names.push_back(fmt::format("numbers[{}]", i));
  for (std::int32_t i = 0; i < tape.output_count; ++i) names.push_back(fmt::format("out[{}]", i));
  for (std::int32_t i = 0; i < tape.temporary_count; ++i) {
    names.push_back(fmt::format("t{}", i));
    code.statements.push_back(fmt::format("real {};", names.back()));
  }
  add_instructions(tape, names, code);
  return code;
}

PointCode point_code(const BilinearPlan& plan) {
  if (!plan.maps.empty()) return mapped_point_code(plan);
  PointCode code;
  code.coefficient_count = plan.coefficient_count;
  for (const BilinearTerm& term : plan.terms) {
    const auto input = std::ranges::find(code.inputs, term.trial_slot, &PointCode::Input::slot) - code.inputs.begin();
    if (input == std::ssize(code.inputs)) code.inputs.push_back({0, term.trial_slot});
    const bool starts_sum = code.test_slots.empty() || code.test_slots.back() != term.test_slot;
    if (starts_sum) code.test_slots.push_back(term.test_slot);
    code.statements.push_back(fmt::format("out[{}] {} numbers[{}] * COEFFICIENT({}) * in[{}];",
                                          code.test_slots.size() - 1, starts_sum ? "=" : "+=", code.numbers.size(),
                                          term.coefficient, input));
    code.numbers.push_back(term.factor);
  }
  code.output_count = static_cast<int>(code.test_slots.size());
  return code;
}

}  // namespace infem::gpu
