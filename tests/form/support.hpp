#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "form/parser.hpp"
#include "form/tape.hpp"

namespace infem::form::testing {

/// The two tests that build millions of nodes would take minutes under the sanitizers.
#ifdef __SANITIZE_ADDRESS__
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

/// The scope of a boundary residual with a state `u` and a scalar parameter `m`.
inline Scope scope(int dimension = 2, int components = 1) {
  return {dimension, {{"u", components}, {"m", 1}}, true, true, {}};
}

inline Expr scalar(const std::string& text, const Scope& names = scope()) { return parse_scalar(text, names, "here"); }

inline Symbol of_field(const std::string& name, int component = 0, int derivative = Symbol::value) {
  return {Symbol::Kind::field, name, component, derivative};
}

inline Symbol of_axis(int axis) { return {Symbol::Kind::coordinate, "", axis}; }

/// A value for every symbol: the one that was set, or else a fixed pseudo-random one in (0.2, 1.2).
struct Point {
  std::map<Symbol, double> values{};
  std::uint64_t seed = 0;

  double operator()(const Symbol& symbol) const {
    if (const auto entry = values.find(symbol); entry != values.end()) return entry->second;
    std::uint64_t key = random_key(seed, static_cast<std::uint64_t>(symbol.kind));
    for (const char letter : symbol.name) key = random_key(key, letter);
    return 0.2 + random_uniform(random_key(key, symbol.component), symbol.derivative + 1);
  }
};

/// Runs one tape for all the expressions. Slots start as NaN, so reading one too early shows.
inline std::vector<double> values(const std::vector<Expr>& expressions, const Point& point = {}) {
  const Tape tape = compile(expressions);
  std::vector<double> slots(tape.slot_count(), std::nan(""));
  for (std::size_t input = 0; input < tape.inputs.size(); ++input) slots[input] = point(tape.inputs[input]);
  evaluate(tape, slots);
  return {slots.begin() + tape.first_output(), slots.begin() + tape.first_temporary()};
}

inline double value(const Expr& expression, const Point& point = {}) { return values({expression}, point).front(); }

inline doctest::Approx near(double expected, double tolerance = 1e-13) {
  return doctest::Approx(expected).epsilon(tolerance);
}

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(seed) {}
  std::size_t below(std::size_t count) { return random_key(seed_, rolls_++) % count; }

 private:
  std::uint64_t seed_, rolls_ = 0;
};

/// An expression as text, and as plain arithmetic on doubles that shares nothing with the graph.
struct Formula {
  std::string text;
  std::function<double(const Point&)> value;
};

/// Formulas in x, y, u and m that share many parts, and are finite everywhere.
std::vector<Formula> random_formulas(std::uint64_t seed, int count);

}  // namespace infem::form::testing
