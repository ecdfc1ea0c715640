#include "study/synthetic_data.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/errors.hpp"
#include "base/random.hpp"

namespace infem {

Vector true_parameter(const PdeModel& model, const SyntheticData& request) {
  if (request.truth) return model.interpolate_parameter(*request.truth);
  Vector truth = model.prior().sample(request.truth_key);
  truth.add(1, model.prior().mean());
  return truth;
}

Readings add_noise(std::vector<double> exact, const SyntheticData& request) {
  double largest = 0;
  for (const double value : exact) largest = std::max(largest, std::abs(value));
  Readings readings{.values = std::move(exact),
                    .noise_std = request.noise_std.value_or(request.relative_noise * largest)};
  if (!std::isnormal(readings.noise_std * readings.noise_std)) {
    throw InputError(
        "the true state is zero at every sensor, so noise relative to the largest reading has no size; check the "
        "source terms and the boundary values, or give data.noise_std");
  }
  for (std::size_t i = 0; i < readings.values.size(); ++i) {
    readings.values[i] += readings.noise_std * random_normal(request.noise_key, i);
  }
  return readings;
}

}  // namespace infem
