#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "form/program.hpp"

namespace infem::form {
namespace {

/// More conditions than this save little.
constexpr std::size_t max_needs = 8;

/// Adds that `condition` is true or false, in its simplest parts, so that differently grouped conditions match.
void add_need(const Expr& condition, bool holds, std::vector<Expr>& needs) {
  std::vector<std::pair<Expr, bool>> pending{{condition, holds}};
  for (std::size_t visits = 0; !pending.empty() && needs.size() < max_needs && visits < 4 * max_needs; ++visits) {
    const auto [part, truth] = pending.back();
    pending.pop_back();
    const Node& node = part.node();
    if (node.is_condition && node.operation == (truth ? Operation::min : Operation::max)) {
      for (const Operand& operand : node.operands) pending.emplace_back(operand.value, truth);
    } else if (node.operation == Operation::where && node.operand(1).is_zero() && node.operand(2).number() == 1.0) {
      pending.emplace_back(node.operand(0), !truth);
    } else if (const Expr need = where(part, truth ? 1 : 0, truth ? 0 : 1); std::ranges::count(needs, need) == 0) {
      needs.push_back(need);
    }
  }
}

}  // namespace

std::unordered_map<Expr, Expr> needs_of_solves(std::span<const Expr> outputs, std::span<const Expr> order) {
  std::unordered_set<Expr> solving;
  const auto solves = [&](const Expr& a) { return solving.contains(a); };
  for (const Expr& part : order) {
    const Node& node = part.node();
    if (node.operation == Operation::root || (!solving.empty() && std::ranges::any_of(operands_of(part), solves))) {
      solving.insert(part);
    }
  }

  std::unordered_map<Expr, std::vector<Expr>> of_parts, of_solves;  // the conditions that all uses have in common
  const auto meet = [](auto& known, const Expr& part, const std::vector<Expr>& needs) {
    std::erase_if(known.try_emplace(part, needs).first->second,
                  [&](const Expr& need) { return std::ranges::count(needs, need) == 0; });
  };
  for (const Expr& output : outputs) {
    if (solves(output)) meet(of_parts, output, {});
  }
  for (const Expr& part : std::views::reverse(order)) {
    if (!solves(part)) continue;
    const Node& node = part.node();
    if (node.operation == Operation::root) meet(of_solves, first_root(node), of_parts.at(part));
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      if (!solves(node.operand(i))) continue;
      std::vector<Expr> needs = of_parts.at(part);
      // A condition that holds a solve could be waiting for this one.
      if (node.operation == Operation::where && !solves(node.operand(0))) add_need(node.operand(0), i == 1, needs);
      meet(of_parts, node.operand(i), needs);
    }
  }

  std::unordered_map<Expr, Expr> conditions;
  for (const auto& [root, needs] : of_solves) {
    Expr all = 1;
    for (const Expr& need : needs) all = logical_and(all, need);
    conditions.emplace(root, all);
  }
  return conditions;
}

}  // namespace infem::form
