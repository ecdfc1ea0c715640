#include "inference/predictions/draws.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"

namespace infem {

DrawnSeries::DrawnSeries(const std::vector<std::string>& names, Checkpoints& checkpoints, Reporter& reporter)
    : checkpoints_(checkpoints), reporter_(reporter) {
  const SavedState* saved = checkpoints.saved();
  for (const std::string& name : names) {
    if (saved != nullptr && saved->has(name)) values_[name] = saved->array(name);
  }
}

void DrawnSeries::save() {
  checkpoints_.save([&](StateWriter& writer) {
    for (const auto& [name, values] : values_) {
      if (!values.empty()) writer.array(name, values);
    }
  });
}

void DrawnSeries::save_if_due() {
  if (checkpoints_.is_due()) save();
}

std::vector<double> DrawnSeries::evaluate(const Prior& gaussian, const SampledFunction& function,
                                          const Request& request) {
  constexpr std::size_t least = 4;
  const std::size_t width = std::max(function.block_width, gaussian.block_width());
  const std::size_t block = (least + width - 1) / width * width, total = request.count;
  std::vector<double>& values = values_[request.name];
  for (std::size_t first = 0; first < total; first += block) {
    reporter_.progress(request.name, static_cast<std::int64_t>(first), request.count);
    std::vector<std::uint64_t> keys(std::min(block, total - first));
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = random_key(request.key, first + i);
    std::vector<Vector> draws = gaussian.sample_each(keys);
    request.on_draws(draws);
    if (const std::size_t known = values.size() / function.outputs - first; known < draws.size()) {
      const std::span<Vector> parameters = std::span(draws).subspan(known);
      for (Vector& parameter : parameters) parameter.add(1, gaussian.mean());
      std::ranges::copy(function.evaluate(parameters), std::back_inserter(values));
    }
    save_if_due();
  }
  reporter_.progress(request.name, request.count, request.count);
  save();
  return {values.begin(), values.begin() + static_cast<std::ptrdiff_t>(total * function.outputs)};
}

Estimate sample_mean(std::span<const double> samples) {
  if (samples.empty()) return {};
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  return {mean, count > 1 ? std::sqrt(squares / (count * (count - 1))) : 0};
}

}  // namespace infem
