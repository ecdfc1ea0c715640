#include <algorithm>
#include <cmath>

#include "form/curve.hpp"
#include "form/equation.hpp"
#include "form/program.hpp"

namespace infem::form {
namespace {

constexpr double max_half_exponent = 16.5;

std::optional<Opcode> opcode_of(Operation operation) {
  static const std::map<Operation, Opcode> opcodes{
      {Operation::power, Opcode::power},  {Operation::exp, Opcode::exp},
      {Operation::log, Opcode::log},      {Operation::sqrt, Opcode::sqrt},
      {Operation::sin, Opcode::sin},      {Operation::cos, Opcode::cos},
      {Operation::tanh, Opcode::tanh},    {Operation::abs, Opcode::abs},
      {Operation::min, Opcode::min},      {Operation::max, Opcode::max},
      {Operation::less, Opcode::less},    {Operation::less_equal, Opcode::less_equal},
      {Operation::where, Opcode::select}, {Operation::atan, Opcode::atan},
      {Operation::erf, Opcode::erf},      {Operation::log1p, Opcode::log1p},
      {Operation::expm1, Opcode::expm1},  {Operation::floor, Opcode::floor}};
  const auto found = opcodes.find(operation);
  return found == opcodes.end() ? std::nullopt : std::optional(found->second);
}

class Lowering {
 public:
  explicit Lowering(std::span<const Expr> outputs) {
    std::vector<Expr> order = subexpressions(outputs);
    needs_ = needs_of_solves(outputs, order);
    if (!needs_.empty()) order = subexpressions(after_needs(outputs));
    for (const Expr& output : outputs) ++uses_[output];
    for (const Expr& part : order) {
      for (const Operand& operand : part.node().operands) {
        ++uses_[operand.value];
        if (part.node().operation == Operation::product && operand.weight < 0) ++divisions_[operand.value];
      }
    }
    for (const Expr& part : order) values_.emplace(part, value_of(part));
    for (const Expr& output : outputs) program_.outputs.push_back(values_.at(output));
  }

  Program take() { return std::move(program_); }

 private:
  /// A solve starts from the condition under which it is needed, so that comes first.
  std::vector<Expr> after_needs(std::span<const Expr> outputs) const {
    std::vector<Expr> roots;
    for (const auto& entry : needs_) roots.push_back(entry.second);
    std::ranges::sort(roots, precedes);
    roots.insert(roots.end(), outputs.begin(), outputs.end());
    return roots;
  }

  int value_of(const Expr& a) {
    const Node& node = a.node();
    if (node.operands.empty()) return program_.leaf(a);
    if (node.operation == Operation::sum) return sum(node);
    if (node.operation == Operation::product) return product(node, 1);
    std::vector<int> operands;
    for (const Operand& operand : node.operands) operands.push_back(values_.at(operand.value));
    if (node.operation == Operation::look_up) return cubic(static_cast<int>(node.number), operands[0], operands[1]);
    if (node.operation == Operation::root) return root(node, operands);
    if (node.operation == Operation::power) {
      const double p = node.operand(1).number().value_or(0);
      if (p > 1 && p <= max_half_exponent && p - std::floor(p) == 0.5) {
        return program_.emit(Opcode::multiply, {whole_power(operands[0], static_cast<int>(p)),
                                                program_.emit(Opcode::sqrt, {operands[0]})});
      }
    }
    const std::optional<Opcode> opcode = opcode_of(node.operation);
    return opcode ? program_.emit(*opcode, std::move(operands)) : emit_derived(program_, node.operation, operands);
  }

  /// Horner's scheme. The derivatives at one place share the search and the coefficients.
  int cubic(int order, int x, int curve) {
    const int piece = program_.emit(Opcode::locate, {x, curve});
    const auto number = [&](int index) {
      const int place = index == 0 ? piece : program_.emit(Opcode::add, {piece, program_.leaf(index)});
      return program_.emit(Opcode::fetch, {place, curve});
    };
    const auto sized = [&](int value) { return order == size_of_terms ? program_.emit(Opcode::abs, {value}) : value; };
    const int distance = sized(program_.emit(Opcode::subtract, {x, number(0)}));
    int value = 0;
    for (int power = 3; power >= std::max(order, 0); --power) {
      int factor = 1;
      for (int i = 0; i < order; ++i) factor *= power - i;
      int term = sized(number(1 + power));
      if (factor != 1) term = program_.emit(Opcode::multiply, {program_.leaf(factor), term});
      value =
          power == 3 ? term : program_.emit(Opcode::add, {program_.emit(Opcode::multiply, {value, distance}), term});
    }
    return value;
  }

  int root(const Node& node, const std::vector<int>& operands) {
    const Equation& equation = Equation::of(node);
    std::vector<int> start{values_.at(needs_.at(first_root(node)))};
    start.insert(start.end(), operands.begin(), operands.begin() + equation.size());
    if (equation.has_bounds) start.back() = operands[operands.size() - 3];  // the lower bound is tried first
    start.resize(equation.iteration().body.output_count, program_.leaf(0));
    start.insert(start.end(), operands.begin() + equation.size(), operands.end());
    return program_.emit(Opcode::copy, {program_.emit(Opcode::loop, std::move(start)), program_.leaf(1 + node.number)});
  }

  int whole_power(int base, int exponent) {
    if (exponent == 1) return base;
    if (exponent % 2 == 1) return program_.emit(Opcode::multiply, {whole_power(base, exponent - 1), base});
    const int root = whole_power(base, exponent / 2);
    return program_.emit(Opcode::multiply, {root, root});
  }

  int product(const Node& node, double coefficient) {
    std::vector<int> above;
    std::vector<int> below;
    if (coefficient != 1) above.push_back(program_.leaf(coefficient));
    for (const auto& [factor, exponent] : node.operands) {
      const bool by_reciprocal = exponent < 0 && divisions_.at(factor) > 1;
      const int value = values_.at(factor);
      const int base = by_reciprocal ? program_.emit(Opcode::divide, {program_.leaf(1), value}) : value;
      (exponent > 0 || by_reciprocal ? above : below)
          .push_back(whole_power(base, static_cast<int>(std::abs(exponent))));
    }
    const int numerator = above.empty() ? program_.leaf(1) : program_.emit(Opcode::multiply, std::move(above));
    if (below.empty()) return numerator;
    return program_.emit(Opcode::divide, {numerator, program_.emit(Opcode::multiply, std::move(below))});
  }

  int sum(const Node& node) {
    std::vector<int> terms;
    if (node.number != 0) terms.push_back(program_.leaf(node.number));
    const bool can_subtract = node.number != 0 || node.operands.size() > 1;
    for (const auto& [term, weight] : node.operands) {
      // As one more factor of a product, the weight can be part of what it shares with other products.
      const bool takes_weight = term.node().operation == Operation::product && uses_.at(term) == 1;
      const int value = values_.at(term);
      if (weight == 1) {
        terms.push_back(value);
      } else if (weight == -1 && (can_subtract || !takes_weight)) {
        terms.push_back(program_.emit(Opcode::negate, {value}));
      } else {
        terms.push_back(takes_weight ? product(term.node(), weight)
                                     : program_.emit(Opcode::multiply, {program_.leaf(weight), value}));
      }
    }
    return program_.emit(Opcode::add, std::move(terms));
  }

  Program program_;
  std::unordered_map<Expr, int> uses_, divisions_, values_;
  std::unordered_map<Expr, Expr> needs_;
};

}  // namespace

Program lower(std::span<const Expr> outputs) { return Lowering(outputs).take(); }

}  // namespace infem::form
