#include <algorithm>

#include "form/program.hpp"

namespace infem::form {
namespace {

/// The search takes quadratic time in the terms of a sum.
constexpr std::size_t max_factored_terms = 64;

struct SignedProduct {
  bool is_negated;
  std::vector<int> factors;  ///< sorted; none for 1
};

/// Emits the sum of `products` and `terms` like Horner's scheme: the most frequent factor is taken out first.
int emit_factored(Program& program, std::vector<SignedProduct> products, std::vector<int> terms) {
  while (!products.empty()) {
    std::map<int, int> counts;
    for (const SignedProduct& product : products) {
      for (const int factor : product.factors) ++counts[factor];
    }
    const auto best = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    if (best == counts.end() || best->second < 2) break;
    std::vector<SignedProduct> inside;
    std::vector<SignedProduct> outside;
    for (SignedProduct& product : products) {
      (std::ranges::binary_search(product.factors, best->first) ? inside : outside).push_back(std::move(product));
    }
    std::vector<int> common = inside.front().factors;
    for (const SignedProduct& product : inside) {
      std::ranges::set_intersection(std::exchange(common, {}), product.factors, std::back_inserter(common));
    }
    for (SignedProduct& product : inside) {
      std::ranges::set_difference(std::exchange(product.factors, {}), common, std::back_inserter(product.factors));
    }
    common.push_back(emit_factored(program, std::move(inside), {}));
    terms.push_back(program.emit(Opcode::multiply, std::move(common)));
    products = std::move(outside);
  }
  for (const auto& [is_negated, factors] : products) {
    const int product = factors.empty() ? program.leaf(1) : program.emit(Opcode::multiply, factors);
    terms.push_back(is_negated ? program.emit(Opcode::negate, {product}) : product);
  }
  return program.emit(Opcode::add, std::move(terms));
}

}  // namespace

std::optional<Program> factor_sums(const Program& program) {
  const auto has_common_factor = [&](int index) {
    const Program::Value& sum = program.values[index];
    if (sum.opcode != Opcode::add || sum.operands.size() > max_factored_terms) return false;
    std::vector<int> factors;
    for (const int term : sum.operands) {
      const Program::Value& magnitude = program.values[program.without_sign(term).second];
      if (magnitude.opcode == Opcode::multiply) std::ranges::copy(magnitude.operands, std::back_inserter(factors));
    }
    std::ranges::sort(factors);
    return std::ranges::adjacent_find(factors) != factors.end();
  };
  if (std::ranges::none_of(program.live_values(), has_common_factor)) return std::nullopt;
  const std::vector<int> uses = program.use_counts();
  return program.rewrite([&](Program& result, const Program::Value& value, std::vector<int> operands) {
    if (value.opcode != Opcode::add || operands.size() > max_factored_terms) {
      return result.emit(value.opcode, std::move(operands));
    }
    std::vector<SignedProduct> products;
    std::vector<int> terms;
    for (std::size_t index = 0; index < operands.size(); ++index) {
      const int term = value.operands[index];
      const auto [is_negated, magnitude] = result.without_sign(operands[index]);
      // A product that is needed elsewhere has been paid for already.
      const bool has_one_use = uses[term] == 1 && uses[program.without_sign(term).second] == 1;
      if (has_one_use && result.values[magnitude].opcode == Opcode::multiply) {
        products.push_back({is_negated, result.values[magnitude].operands});
      } else {
        terms.push_back(operands[index]);
      }
    }
    return emit_factored(result, std::move(products), std::move(terms));
  });
}

}  // namespace infem::form
