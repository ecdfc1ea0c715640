#include "form/calculus.hpp"

#include <algorithm>
#include <cassert>
#include <ranges>

#include "form/node.hpp"
#include "form/post_order.hpp"

namespace infem::form {
namespace {

/// The operands through which a derivative passes: none of a condition.
std::vector<Expr> smooth_operands(const Expr& a) {
  const Node& node = a.node();
  if (node.is_condition) return {};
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

/// Of base^p by the base. Zero in place of infinity at base = 0, which makes |grad u| grad u differentiable there.
Expr power_slope(const Expr& base, const Expr& p) {
  const Expr slope = pow(base, p - 1);
  if (p.number() && *p.number() < 0) return p * slope;
  return p * where(logical_or(base, less_equal(1, p)), slope, 0);
}

/// The partial derivative of `a`, which is no choice, by its operand `index`.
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
    case Operation::sqrt:
      return power_slope(operand, 0.5);
    case Operation::exp:
      return a;
    case Operation::log:
      return 1 / operand;
    case Operation::sin:
      return cos(operand);
    case Operation::cos:
      return -sin(operand);
    case Operation::tanh:
      return 1 - a * a;
    default:
      assert(node.operation == Operation::abs);
      return less(0, operand) - less(operand, 0);
  }
}

/// The rate of change of an inner node, from those of its smooth operands.
Expr chain_rule(const Expr& a, const std::unordered_map<Expr, Expr>& rates) {
  const Node& node = a.node();
  if (node.is_condition) return 0;
  if (const auto choice = as_choice(node)) {
    return where(choice->condition, rates.at(choice->if_true), rates.at(choice->if_false));
  }
  std::vector<Operand> terms;
  for (std::size_t index = 0; index < node.operands.size(); ++index) {
    const Expr& rate = rates.at(node.operand(index));
    if (!rate.is_zero()) terms.push_back({slope(a, index) * rate});
  }
  return make_sum(0, std::move(terms));
}

/// A derivative of the root by a node. It is `value` where `guard` holds, and zero elsewhere, even if `value` is NaN
/// there. Multiplying by a zero adjoint, as plain reverse mode does, would let that NaN through.
struct Adjoint {
  Expr guard, value;

  [[nodiscard]] Expr guarded() const { return where(guard, value, 0); }
};

Expr negation(const Expr& condition) { return where(condition, 0, 1); }

Adjoint accumulate(std::vector<Adjoint> parts) {
  std::ranges::stable_sort(parts, precedes, &Adjoint::guard);
  std::vector<Adjoint> by_guard;
  std::vector<Operand> terms;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    terms.push_back({parts[index].value});
    if (index + 1 == parts.size() || parts[index + 1].guard != parts[index].guard) {
      by_guard.push_back({parts[index].guard, make_sum(0, std::exchange(terms, {}))});
    }
  }
  if (by_guard.size() == 1) return by_guard.front();
  if (by_guard.size() == 2 && negation(by_guard[0].guard) == by_guard[1].guard) {
    return {1, where(by_guard[0].guard, by_guard[0].value, by_guard[1].value)};
  }
  Expr any_guard = 0;
  for (const Adjoint& part : by_guard) {
    any_guard = logical_or(any_guard, part.guard);
    terms.push_back({part.guarded()});
  }
  return {any_guard, make_sum(0, std::move(terms))};
}

/// What the users of each node have passed down to it. Only nodes that lead to a wanted symbol have an entry.
using Contributions = std::unordered_map<Expr, std::vector<Adjoint>>;

void pass_down(const Expr& a, const Adjoint& adjoint, Contributions& contributions) {
  const Node& node = a.node();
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
      entry->second.push_back({adjoint.guard, adjoint.value * slope(a, index)});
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
    const Node& node = part.node();
    if (node.operation == Operation::symbol) {
      images.emplace(part, replacement(node.symbol).value_or(part));
      continue;
    }
    std::vector<Operand> operands = node.operands;
    bool changed = false;
    for (Operand& operand : operands) {
      const Expr& image = images.at(operand.value);
      changed = changed || image != operand.value;
      operand.value = image;
    }
    images.emplace(part, changed ? rebuild(node, std::move(operands)) : part);
  }
  return images.at(expression);
}

Expr rename_field(const Expr& expression, const std::string& from, const std::string& to) {
  return substitute(expression, [&](const Symbol& symbol) {
    return symbol.is_of_field(from) ? std::optional(field(to, symbol.component, symbol.derivative)) : std::nullopt;
  });
}

Expr derivative(const Expr& expression, const std::function<Expr(const Symbol&)>& rate) {
  std::unordered_map<Expr, Expr> rates;
  for (const Expr& part : post_order(std::vector{expression}, smooth_operands)) {
    rates.emplace(part,
                  part.node().operation == Operation::symbol ? rate(part.node().symbol) : chain_rule(part, rates));
  }
  return rates.at(expression);
}

Expr directional_derivative(const Expr& expression, const std::string& name, const std::string& direction) {
  return derivative(expression, [&](const Symbol& symbol) {
    return symbol.is_of_field(name) ? field(direction, symbol.component, symbol.derivative) : Expr(0);
  });
}

std::vector<Expr> partial_derivatives(const Expr& expression, std::span<const Symbol> by) {
  const std::vector<Expr> order = post_order(std::vector{expression}, smooth_operands);
  Contributions contributions;
  for (const Symbol& symbol : by) contributions.try_emplace(Expr(symbol));
  const auto is_wanted = [&contributions](const Expr& a) { return contributions.contains(a); };
  for (const Expr& part : order) {
    if (std::ranges::any_of(smooth_operands(part), is_wanted)) contributions.try_emplace(part);
  }

  if (is_wanted(expression)) contributions.at(expression).push_back({1, 1});
  for (const Expr& part : std::views::reverse(order)) {
    if (part.node().operation == Operation::symbol || !is_wanted(part)) continue;
    pass_down(part, accumulate(std::move(contributions.at(part))), contributions);
  }

  std::vector<Expr> partials;
  partials.reserve(by.size());
  for (const Symbol& symbol : by) partials.push_back(accumulate(contributions.at(Expr(symbol))).guarded());
  return partials;
}

}  // namespace infem::form
