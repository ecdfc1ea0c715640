#include "model/misfit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "form/calculus.hpp"
#include "form/node.hpp"
#include "infem/errors.hpp"
#include "model/noise/likelihood.hpp"

namespace infem {
namespace {

form::Symbol of_reading(const char* name, std::size_t reading) {
  return {.kind = form::Symbol::Kind::constant, .name = name, .component = static_cast<int>(reading)};
}

std::vector<double> run_on_readings(const form::Tape& tape, const Readings& readings, std::span<const double> predicted,
                                    std::span<const double> direction) {
  std::vector<double> slots(tape.slot_count());
  std::ranges::transform(tape.inputs, slots.begin(), [&](const form::Symbol& input) {
    if (input.name == TracedMisfit::predicted) return predicted[input.component];
    if (input.name == TracedMisfit::observed) return readings.values[input.component];
    return input.name == TracedMisfit::noise_std ? readings.noise_std[input.component] : direction[input.component];
  });
  form::evaluate(tape, slots);
  return {slots.begin() + tape.first_output(), slots.begin() + tape.first_temporary()};
}

}  // namespace

TracedMisfit::TracedMisfit(const form::Expr& value, std::size_t reading_count, std::string origin)
    : origin_(std::move(origin)) {
  std::vector<form::Symbol> by;
  for (std::size_t i = 0; i < reading_count; ++i) by.push_back(of_reading(predicted, i));
  std::vector<form::Expr> gradient = form::partial_derivatives(value, by);
  std::vector<form::Operand> slope;
  for (std::size_t i = 0; i < reading_count; ++i)
    slope.push_back({gradient[i] * form::Expr(of_reading("(direction)", i))});
  hessian_action_ = form::compile(form::partial_derivatives(form::make_sum(0, std::move(slope)), by));
  gradient.push_back(value);
  value_and_gradient_ = form::compile(gradient);
}

std::shared_ptr<const TracedMisfit> TracedMisfit::weighted_sum() {
  TracedMisfit sum;
  sum.is_weighted_sum_ = true;
  return std::make_shared<TracedMisfit>(std::move(sum));
}

std::pair<double, std::vector<double>> Misfit::value_and_gradient(std::span<const double> predicted) const {
  if (traced != nullptr && traced->is_weighted_sum_) {
    double sum = 0;
    for (std::size_t i = 0; i < predicted.size(); ++i)
      sum += readings.values[i] == 0 ? 0 : readings.values[i] * predicted[i];
    return {sum, readings.values};
  }
  if (traced == nullptr && readings.noise) {
    const Likelihood likelihood(readings, predicted);
    return {likelihood.value(), likelihood.gradient()};
  }
  if (traced == nullptr) {
    std::vector<double> residuals(predicted.size());
    std::ranges::transform(predicted, readings.values, residuals.begin(), std::minus());
    std::vector<double> gradient = apply_hessian(predicted, residuals);
    double value = 0;
    for (std::size_t i = 0; i < residuals.size(); ++i) {
      if (gradient[i] != 0) value += gradient[i] * residuals[i] / 2;
    }
    if (!std::isfinite(value)) throw SolveError("the misfit overflowed");
    return {value, std::move(gradient)};
  }
  std::vector<double> gradient = run_on_readings(traced->value_and_gradient_, readings, predicted, {});
  if (!std::ranges::all_of(gradient, [](double number) { return std::isfinite(number); })) {
    throw SolveError(traced->origin_ + ": this or its gradient is not finite for what the sensors read");
  }
  const double value = gradient.back();
  gradient.pop_back();
  // The optimiser measures its progress and its rounding errors against the cost.
  constexpr double rounding = 1e-9;
  if (value >= -rounding * static_cast<double>(predicted.size())) return {std::max(value, 0.0), std::move(gradient)};
  throw InputError(
      fmt::format("{}: this is {:.6g}, but a misfit must not be negative; add a constant that makes it "
                  "zero for a perfect fit",
                  traced->origin_, value));
}

std::vector<double> Misfit::apply_hessian(std::span<const double> predicted, std::vector<double> direction,
                                          HessianKind kind) const {
  if (traced != nullptr && traced->is_weighted_sum_) return std::vector<double>(direction.size());
  if (traced != nullptr) return run_on_readings(traced->hessian_action_, readings, predicted, direction);
  if (readings.noise) return Likelihood(readings, predicted).apply_hessian(std::move(direction), kind);
  for (std::size_t i = 0; i < direction.size(); ++i) {
    direction[i] = std::isnan(readings.values[i]) ? 0 : direction[i] / (readings.noise_std[i] * readings.noise_std[i]);
  }
  return direction;
}

}  // namespace infem
