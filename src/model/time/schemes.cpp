#include "model/time/schemes.hpp"

#include <algorithm>
#include <array>

#include "form/calculus.hpp"
#include "form/time_derivative.hpp"

namespace infem {
namespace {

using form::Expr;
using form::Symbol;
using LevelWeights = std::array<double, form::time_levels>;

/// Of the levels: in a plain state, and in its derivatives for a step of length 1.
struct StepWeights {
  LevelWeights value, rate, acceleration{};
};

/// For equations of second order, level 2 of the first step holds u(0) - step u'(0). These weights then give the
/// central differences with the state before the start eliminated.
StepWeights weights_of(const TimeDescription& time, bool is_first) {
  using Scheme = TimeDescription::Scheme;
  if (time.scheme == Scheme::theta) return {{time.theta, 1 - time.theta, 0}, {1, -1, 0}};
  if (time.scheme == Scheme::bdf2) return {{1, 0, 0}, is_first ? LevelWeights{1, -1, 0} : LevelWeights{1.5, -2, 0.5}};
  StepWeights weights = is_first ? StepWeights{{0.5, 0, 0.5}, {0, 1, -1}, {2, -4, 2}}
                                 : StepWeights{{0.25, 0.5, 0.25}, {0.5, 0, -0.5}, {1, -2, 1}};
  if (time.scheme == Scheme::explicit_spectral) weights.value = {0, 1, 0};
  return weights;
}

class StepSubstitution {
 public:
  StepSubstitution(const TimeDescription& time, const std::vector<StateDescription>& states)
      : step_(time.step()), first_(weights_of(time, true)), later_(weights_of(time, false)), states_(states) {}

  std::optional<Expr> operator()(const Symbol& symbol) const {
    if (symbol.kind != Symbol::Kind::field) return std::nullopt;
    const bool is_rate = symbol.name == form::rate_weights;
    if (is_rate || symbol.name == form::acceleration_weights) {
      if (symbol.derivative != Symbol::value) return 0;
      return is_rate ? weight(&StepWeights::rate, symbol.component) / step_
                     : weight(&StepWeights::acceleration, symbol.component) / (step_ * step_);
    }
    if (const auto split = form::split_level(symbol.name)) return at_level(symbol.of_field(split->field), split->level);
    if (symbol.name == form::time_name) return at_level(symbol, later_.value[1] + 2 * later_.value[2]);
    if (!is_state(symbol)) return std::nullopt;
    Expr sum;
    for (int level = 0; level < form::time_levels; ++level) {
      sum = sum + weight(&StepWeights::value, level) * at_level(symbol, level);
    }
    return sum;
  }

 private:
  [[nodiscard]] bool is_state(const Symbol& symbol) const {
    return std::ranges::count(states_, symbol.name, &StateDescription::name) > 0;
  }

  [[nodiscard]] Expr weight(LevelWeights StepWeights::* kind, int level) const {
    const double later = (later_.*kind).at(level);
    return later + ((first_.*kind).at(level) - later) * form::field(first_step_name);
  }

  /// Only the time has values between the levels.
  [[nodiscard]] Expr at_level(const Symbol& symbol, double level) const {
    if (symbol.name == form::time_name) return symbol.derivative == Symbol::value ? Expr(symbol) - level * step_ : 0;
    if (level == 0 || !is_state(symbol)) return Expr(symbol);
    return Expr(symbol.of_field(form::level_name(symbol.name, static_cast<int>(level))));
  }

  double step_;
  StepWeights first_, later_;
  const std::vector<StateDescription>& states_;
};

}  // namespace

PdeDescription one_step_of(PdeDescription pde) {
  if (!pde.time) return pde;
  const StepSubstitution substitution(*pde.time, pde.states);
  const auto apply = [&](Density& density) { density.expression = form::substitute(density.expression, substitution); };
  apply(pde.residual);
  for (BoundaryDensity& term : pde.boundary) apply(term.residual);
  for (PointSources& term : pde.sources) apply(term.residual);
  return pde;
}

}  // namespace infem
