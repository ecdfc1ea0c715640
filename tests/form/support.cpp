#include "support.hpp"

#include <algorithm>
#include <array>

namespace infem::form::testing {
namespace {

struct Rule {
  std::string_view pattern;  ///< A, B and C stand for the operands
  double (*value)(double a, double b, double c);
};

#define RULE(pattern, formula)                                                                                \
  Rule {                                                                                                      \
    pattern, [](double a, [[maybe_unused]] double b, [[maybe_unused]] double c) -> double { return formula; } \
  }

const std::array rules{
    RULE("A + B", a + b),
    RULE("A - B", a - b),
    RULE("A - B - C", a - b - c),
    RULE("2*A - 0.3*B + C", 2 * a - 0.3 * b + c),
    RULE("A*B", a* b),
    RULE("-A*B*C", -a * b * c),
    RULE("A*B + A*C", a* b + a * c),
    RULE("-A", -a),
    RULE("A/3", a / 3),
    RULE("A/(1 + B^2)", a / (1 + b * b)),
    RULE("A/(2 + sin(B))^2/exp(cos(C))", a / std::pow(2 + std::sin(b), 2) / std::exp(std::cos(c))),
    RULE("A^2", a* a),
    RULE("cos(A)^7", std::pow(std::cos(a), 7)),
    RULE("(1 + A^2)^-1.5", std::pow(1 + a * a, -1.5)),
    RULE("(2 + cos(A))^2.5", std::pow(2 + std::cos(a), 2.5)),
    RULE("(1 + A^2)^0.3", std::pow(1 + a * a, 0.3)),
    RULE("(2 + sin(A))^tanh(B)", std::pow(2 + std::sin(a), std::tanh(b))),
    RULE("exp(-A^2)", std::exp(-a* a)),
    RULE("log(1 + A^2)", std::log(1 + a * a)),
    RULE("sqrt(1 + A^2)", std::sqrt(1 + a * a)),
    RULE("abs(A - 0.61)", std::abs(a - 0.61)),
    RULE("min(A, B + 0.13)", std::min(a, b + 0.13)),
    RULE("max(A, B - 0.17)", std::max(a, b - 0.17)),
    RULE("where(A < 0.71, B, C)", a < 0.71 ? b : c),
    RULE("where(A > 0.53, log(A - 0.43)*B, C)", a > 0.53 ? std::log(a - 0.43) * b : c),
    RULE("where(A >= 0.47 and B <= 0.83 or C > 0.97, A, B)", (a >= 0.47 && b <= 0.83) || c > 0.97 ? a : b),
};

Formula symbol_formula(const std::string& text, const Symbol& symbol) {
  return {text, [symbol](const Point& point) { return point(symbol); }};
}

}  // namespace

std::vector<Formula> random_formulas(std::uint64_t seed, int count) {
  constexpr std::size_t max_text_size = 600;
  Dice dice(seed);
  std::vector<Formula> pool{symbol_formula("x", of_axis(0)),
                            symbol_formula("y", of_axis(1)),
                            symbol_formula("u", of_field("u")),
                            symbol_formula("m", of_field("m")),
                            {"0.5", [](const Point&) { return 0.5; }}};
  const std::ptrdiff_t leaves = std::ssize(pool);
  while (std::ssize(pool) < leaves + count) {
    const Rule& rule = rules.at(dice.below(rules.size()));
    const std::array operands{pool[dice.below(pool.size())], pool[dice.below(pool.size())],
                              pool[dice.below(pool.size())]};
    std::string text;
    for (const char c : rule.pattern) {
      text += c >= 'A' && c <= 'C' ? "(" + operands.at(c - 'A').text + ")" : std::string(1, c);
    }
    if (text.size() > max_text_size) continue;
    pool.push_back({text, [rule, operands](const Point& point) {
                      return rule.value(operands[0].value(point), operands[1].value(point), operands[2].value(point));
                    }});
  }
  return {pool.begin() + leaves, pool.end()};
}

}  // namespace infem::form::testing
