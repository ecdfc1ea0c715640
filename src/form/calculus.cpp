#include "form/calculus.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "form/curve.hpp"
#include "form/elementary.hpp"
#include "form/equation.hpp"
#include "form/node.hpp"
#include "form/post_order.hpp"
#include "form/small_matrix.hpp"

namespace infem::form {
namespace {

/// The operands through which a derivative passes: none of a condition, and not where a solve starts.
std::vector<Expr> smooth_operands(const Expr& a) {
  const Node& node = a.node();
  if (node.is_condition) return {};
  if (node.operation == Operation::look_up) return {node.operand(0)};
  if (node.operation == Operation::root) {
    const Equation& equation = Equation::of(node);
    std::vector<Expr> parameters;
    for (int i = 0; i < equation.parameter_count; ++i) parameters.push_back(node.operand(equation.size() + i));
    return parameters;
  }
  if (node.operation == Operation::where) return {node.operand(1), node.operand(2)};
  return operands_of(a);
}

/// A node that equals one of two operands.
struct Choice {
  Expr condition, if_true, if_false;
};

std::optional<Choice> as_choice(const Node& node) {
  switch (node.operation) {
    case Operation::where:
      return Choice{node.operand(0), node.operand(1), node.operand(2)};
    case Operation::min:
      return Choice{less_equal(node.operand(0), node.operand(1)), node.operand(0), node.operand(1)};
    case Operation::max:
      return Choice{less_equal(node.operand(1), node.operand(0)), node.operand(0), node.operand(1)};
    default:
      return std::nullopt;
  }
}

/// The partial derivative of `a`, which is no choice and no root, by its operand `index`.
Expr slope(const Expr& a, std::size_t index) {
  const Node& node = a.node();
  const Expr& operand = node.operand(index);
  switch (node.operation) {
    case Operation::sum:
      return node.operands[index].weight;
    case Operation::product: {
      std::vector<Operand> factors = node.operands;
      factors[index].weight -= 1;
      factors.push_back({node.operands[index].weight});
      return make_product(std::move(factors));
    }
    case Operation::power:
      return index == 0 ? power_slope(operand, node.operand(1)) : where(node.operand(0), a * log(node.operand(0)), 0);
    case Operation::atan2:
      return (index == 0 ? node.operand(1) : -node.operand(0)) / (pow(node.operand(0), 2) + pow(node.operand(1), 2));
    case Operation::look_up:
      return look_up(node.operand(1), operand, static_cast<int>(node.number) + 1);
    default:
      return find_elementary(node.operation)->slope(operand, a);
  }
}

/// The implicit function theorem: a root moves by -J⁻¹ times the change of its residuals. What the components of a root
/// share is kept.
class ImplicitSlopes {
 public:
  struct AtRoot {
    std::vector<Expr> inverse;  ///< of the Jacobian
    std::vector<Equation::Sensitivity> sensitivities;
  };

  const AtRoot& at(const Node& root) {
    const auto [entry, is_new] = known_.try_emplace(first_root(root));
    if (!is_new) return entry->second;
    const Equation& equation = Equation::of(root);
    std::vector<Expr> parts = equation.linearization().jacobian;
    std::vector<Equation::Sensitivity> sensitivities = equation.linearization().sensitivities;
    const std::size_t entries = parts.size();
    for (const auto& sensitivity : sensitivities) {
      parts.insert(parts.end(), {sensitivity.slope.guard, sensitivity.slope.value});
    }
    parts = equation.at(root, parts);
    for (std::size_t i = 0; i < sensitivities.size(); ++i) {
      sensitivities[i].slope = {parts[entries + 2 * i], parts[entries + 2 * i + 1]};
    }
    return entry->second = {inverse(std::span(parts).first(entries), equation.size()), std::move(sensitivities)};
  }

  /// An entry of the row of J⁻¹ that belongs to `root`.
  const Expr& response(const Node& root, int row) {
    return at(root).inverse[static_cast<int>(root.number) * Equation::of(root).size() + row];
  }

  /// J⁻¹ (`changes` + the slopes by the operands times their `rates`), with `factor` applied to each coefficient.
  Expr propagate(const Node& root, const std::unordered_map<Expr, Expr>& rates, std::vector<Expr> changes,
                 Expr (*factor)(const Expr&)) {
    for (const auto& [row, operand, slope] : at(root).sensitivities) {
      changes[row] = changes[row] + where(slope.guard, factor(slope.value) * rates.at(root.operand(operand)), 0);
    }
    std::vector<Operand> terms;
    for (int row = 0; row < std::ssize(changes); ++row) terms.push_back({factor(response(root, row)) * changes[row]});
    return make_sum(0, std::move(terms));
  }

 private:
  std::unordered_map<Expr, AtRoot> known_;
};

/// The rate of change of an inner node, from those of its smooth operands.
Expr chain_rule(const Expr& a, const std::unordered_map<Expr, Expr>& rates, ImplicitSlopes& implicit) {
  const Node& node = a.node();
  if (node.is_condition) return 0;
  if (node.operation == Operation::root) {
    if (std::ranges::all_of(smooth_operands(a), [&](const Expr& p) { return rates.at(p).is_zero(); })) return 0;
    return -implicit.propagate(node, rates, std::vector<Expr>(Equation::of(node).size()),
                               [](const Expr& x) { return x; });
  }
  if (const auto choice = as_choice(node)) {
    return where(choice->condition, rates.at(choice->if_true), rates.at(choice->if_false));
  }
  std::vector<Operand> terms;
  for (std::size_t index = 0; index < node.operands.size(); ++index) {
    if (node.operand(index).node().attachment) continue;
    const Expr& rate = rates.at(node.operand(index));
    if (rate.is_zero()) continue;
    terms.push_back(node.operation == Operation::sum ? Operand{rate, node.operands[index].weight}
                                                     : Operand{slope(a, index) * rate});
  }
  return make_sum(0, std::move(terms));
}

Expr rounding_scale(const Expr& a, const std::unordered_map<Expr, Expr>& scales, ImplicitSlopes& implicit) {
  const Node& node = a.node();
  if (node.operands.empty() || node.is_condition || node.operation == Operation::floor) return 0;
  if (const auto choice = as_choice(node)) {
    return where(choice->condition, scales.at(choice->if_true), scales.at(choice->if_false));
  }
  if (node.operation == Operation::root) {
    const Equation& equation = Equation::of(node);
    return implicit.propagate(node, scales, equation.at(node, equation.linearization().noise), abs);
  }
  if (node.operation == Operation::look_up) {
    const Expr terms = node.number == 0 ? look_up(node.operand(1), node.operand(0), size_of_terms) : abs(a);
    return terms + abs(slope(a, 0)) * scales.at(node.operand(0));
  }
  const bool is_sum = node.operation == Operation::sum;
  std::vector<Operand> terms;
  if (!is_sum) terms.push_back({abs(a)});
  for (std::size_t index = 0; index < node.operands.size(); ++index) {
    const Expr& operand = node.operand(index);
    const Expr scale = is_sum ? scales.at(operand) + abs(operand) : scales.at(operand);
    if (!scale.is_zero()) terms.push_back({abs(slope(a, index)) * scale});
  }
  return make_sum(std::abs(node.number), std::move(terms));
}

/// A derivative of the whole by a node, times `weight`. Multiplying by a zero adjoint, as plain reverse mode does in
/// place of the guard, would let a NaN through.
struct Adjoint {
  Expr guard, value;
  double weight = 1;
};

Expr negation(const Expr& condition) { return where(condition, 0, 1); }

Guarded accumulate(std::vector<Adjoint> parts) {
  std::ranges::stable_sort(parts, precedes, &Adjoint::guard);
  std::vector<Guarded> by_guard;
  std::vector<Operand> terms;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    terms.push_back({parts[index].value, parts[index].weight});
    if (index + 1 == parts.size() || parts[index + 1].guard != parts[index].guard) {
      by_guard.push_back({parts[index].guard, make_sum(0, std::exchange(terms, {}))});
    }
  }
  if (by_guard.size() == 1) return by_guard.front();
  if (by_guard.size() == 2 && negation(by_guard[0].guard) == by_guard[1].guard) {
    return {1, where(by_guard[0].guard, by_guard[0].value, by_guard[1].value)};
  }
  Expr any_guard = 0;
  for (const Guarded& part : by_guard) {
    any_guard = logical_or(any_guard, part.guard);
    terms.push_back({part.selected()});
  }
  return {any_guard, make_sum(0, std::move(terms))};
}

/// What the users of each node have passed down to it. Only nodes that lead to a wanted symbol have an entry.
using Contributions = std::unordered_map<Expr, std::vector<Adjoint>>;

void pass_down(const Expr& a, const Guarded& adjoint, Contributions& contributions, ImplicitSlopes& implicit) {
  const Node& node = a.node();
  if (node.operation == Operation::root) {
    for (const auto& [row, operand, slope] : implicit.at(node).sensitivities) {
      if (const auto entry = contributions.find(node.operand(operand)); entry != contributions.end()) {
        entry->second.push_back(
            {logical_and(adjoint.guard, slope.guard), adjoint.value * implicit.response(node, row) * slope.value, -1});
      }
    }
    return;
  }
  if (const auto choice = as_choice(node)) {
    for (const auto& [branch, taken] :
         {std::pair(choice->if_true, choice->condition), std::pair(choice->if_false, negation(choice->condition))}) {
      if (const auto entry = contributions.find(branch); entry != contributions.end()) {
        entry->second.push_back({logical_and(adjoint.guard, taken), adjoint.value});
      }
    }
    return;
  }
  for (std::size_t index = 0; index < node.operands.size(); ++index) {
    if (const auto entry = contributions.find(node.operand(index)); entry != contributions.end()) {
      entry->second.push_back(node.operation == Operation::sum
                                  ? Adjoint{adjoint.guard, adjoint.value, node.operands[index].weight}
                                  : Adjoint{adjoint.guard, adjoint.value * slope(a, index)});
    }
  }
}

}  // namespace

std::vector<Symbol> symbols(std::span<const Expr> expressions) {
  std::vector<Symbol> found;
  for (const Expr& part : subexpressions(expressions)) {
    if (part.node().operation == Operation::symbol) found.push_back(part.node().symbol);
  }
  std::ranges::sort(found);
  return found;
}

bool depends_on_field(const Expr& expression, const std::string& name) {
  return std::ranges::any_of(symbols({&expression, 1}), [&](const Symbol& symbol) { return symbol.is_of_field(name); });
}

Expr substitute(const Expr& expression, const std::function<std::optional<Expr>(const Symbol&)>& replacement) {
  std::unordered_map<Expr, Expr> images;
  for (const Expr& part : subexpressions({&expression, 1})) {
    if (part.node().operation != Operation::symbol) continue;
    if (auto image = replacement(part.node().symbol)) images.emplace(part, std::move(*image));
  }
  return replace({&expression, 1}, std::move(images)).front();
}

Expr rename_field(const Expr& expression, const std::string& from, const std::string& to) {
  return substitute(expression, [&](const Symbol& symbol) {
    return symbol.is_of_field(from) ? std::optional(Expr(symbol.of_field(to))) : std::nullopt;
  });
}

Expr on_side(const Expr& expression, Symbol::Side side) {
  return substitute(expression, [&](Symbol symbol) -> std::optional<Expr> {
    if (symbol.kind != Symbol::Kind::field || symbol.side != Symbol::Side::none) return std::nullopt;
    symbol.side = side;
    return Expr(symbol);
  });
}

Expr derivative(const Expr& expression, const std::function<Expr(const Symbol&)>& rate) {
  std::unordered_map<Expr, Expr> rates;
  ImplicitSlopes implicit;
  for (const Expr& part : post_order(std::vector{expression}, smooth_operands)) {
    rates.emplace(part, part.node().operation == Operation::symbol ? rate(part.node().symbol)
                                                                   : chain_rule(part, rates, implicit));
  }
  return rates.at(expression);
}

Expr directional_derivative(const Expr& expression, const std::string& name, const std::string& direction) {
  return derivative(expression, [&](const Symbol& symbol) {
    return symbol.is_of_field(name) ? Expr(symbol.of_field(direction)) : Expr(0);
  });
}

std::vector<Guarded> guarded_derivatives(const Expr& expression, std::span<const Symbol> by) {
  const std::vector<Expr> order = post_order(std::vector{expression}, smooth_operands);
  Contributions contributions;
  for (const Symbol& symbol : by) contributions.try_emplace(Expr(symbol));
  const auto is_wanted = [&contributions](const Expr& a) { return contributions.contains(a); };
  for (const Expr& part : order) {
    if (std::ranges::any_of(smooth_operands(part), is_wanted)) contributions.try_emplace(part);
  }

  ImplicitSlopes implicit;
  if (is_wanted(expression)) contributions.at(expression).push_back({1, 1});
  for (const Expr& part : std::views::reverse(order)) {
    if (part.node().operation == Operation::symbol || !is_wanted(part)) continue;
    pass_down(part, accumulate(std::move(contributions.at(part))), contributions, implicit);
  }

  std::vector<Guarded> partials;
  partials.reserve(by.size());
  for (const Symbol& symbol : by) partials.push_back(accumulate(contributions.at(Expr(symbol))));
  return partials;
}

std::vector<Expr> partial_derivatives(const Expr& expression, std::span<const Symbol> by) {
  std::vector<Expr> partials;
  for (const Guarded& partial : guarded_derivatives(expression, by)) partials.push_back(partial.selected());
  return partials;
}

std::vector<Expr> rounding_scales(std::span<const Expr> expressions, std::span<const Symbol> rounded) {
  std::unordered_map<Expr, Expr> scales;
  for (const Symbol& symbol : rounded) scales.emplace(Expr(symbol), abs(Expr(symbol)));
  ImplicitSlopes implicit;
  std::vector<Expr> results(expressions.begin(), expressions.end());
  for (const Expr& part : post_order(results, smooth_operands)) {
    if (!scales.contains(part)) scales.emplace(part, rounding_scale(part, scales, implicit));
  }
  for (Expr& result : results) result = scales.at(result);
  return results;
}

}  // namespace infem::form
