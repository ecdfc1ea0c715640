#include "model/priors/parameter_bounds.hpp"

#include <fmt/format.h>

#include <limits>

#include "infem/errors.hpp"

namespace infem {
namespace {

std::vector<double> bound_values(const ParameterBlock& block, const std::optional<FieldValue>& bound, double without) {
  return bound ? block.interpolate(*bound).to_host() : std::vector(block.layout()->map().owned(), without);
}

void require_room(const ParameterDescription& parameter, const std::vector<double>& lower,
                  const std::vector<double>& upper) {
  for (std::size_t i = 0; i < lower.size(); ++i) {
    if (lower[i] <= upper[i]) continue;
    throw InputError(fmt::format("{}: this is {} where `upper` is {}, which leaves no value for {}",
                                 parameter.lower.value().origin, lower[i], upper[i], parameter.name));
  }
}

}  // namespace

std::optional<Bounds> bounds_of(const ParameterSpace& parameters) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  bool has_some = false;
  for (std::size_t i = 0; i < parameters.size(); ++i) has_some = has_some || parameters[i].description().is_bounded();
  if (!has_some) return std::nullopt;
  Bounds bounds;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const ParameterDescription& parameter = parameters[i].description();
    const std::vector<double> lower = bound_values(parameters[i], parameter.lower, -infinity);
    const std::vector<double> upper = bound_values(parameters[i], parameter.upper, infinity);
    parameters.layout()->communicator().agree_on_errors([&] { require_room(parameter, lower, upper); });
    bounds.lower.insert(bounds.lower.end(), lower.begin(), lower.end());
    bounds.upper.insert(bounds.upper.end(), upper.begin(), upper.end());
  }
  return bounds;
}

}  // namespace infem
