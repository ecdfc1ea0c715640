#include "model/noise/noise.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

void require_errors(const Noise::Set& set, const Readings& readings) {
  for (std::size_t i = set.first; set.model && i < set.first + set.count; ++i) {
    if (std::isnan(readings.values[i]) || (readings.noise_std[i] >= 1e-150 && readings.noise_std[i] <= 1e150)) continue;
    throw InputError(fmt::format("{}: reading {} of this set is {}, which leaves it a noise of {}; give noise_std too",
                                 set.model->origin, i - set.first + 1, readings.values[i], readings.noise_std[i]));
  }
}

}  // namespace

std::string NoiseModel::description() const {
  std::vector<std::string> words;
  if (is_multiplicative) words.emplace_back("multiplicative");
  if (!covariance.empty()) words.emplace_back("correlated");
  if (loss.kind == Loss::Kind::student_t)
    words.push_back(fmt::format("Student-t with {} degrees of freedom", loss.shape));
  if (loss.kind == Loss::Kind::huber) words.push_back(fmt::format("Huber with threshold {}", loss.shape));
  return fmt::to_string(fmt::join(words, ", "));
}

void Noise::attach(Readings& readings, std::vector<Set> sets) {
  const auto noise = std::make_shared<Noise>();
  for (const Set& set : sets) {
    if (!set.model) continue;
    for (std::size_t i = set.first; i < set.first + set.count; ++i) {
      const double value = readings.values[i];
      if (std::isnan(value)) continue;
      readings.noise_std[i] = std::max(readings.noise_std[i], set.model->relative * std::abs(value));
      if (!set.model->is_multiplicative || value != 0) continue;
      throw InputError(
          fmt::format("{}: reading {} of this set is 0, which multiplicative noise cannot explain; use "
                      "`relative` instead, or leave the reading out",
                      set.model->origin, i - set.first + 1));
    }
    for (const CovarianceBlock& block : set.model->covariance) noise->add_correlation(block, set, readings);
  }
  for (const Set& set : sets) require_errors(set, readings);
  if (std::ranges::all_of(sets, [](const Set& set) { return !set.model || set.model->is_plain(); })) return;
  noise->sets_ = std::move(sets);
  readings.noise = noise;
}

// Leaving a missing reading's row and column out gives the covariance of the others.
void Noise::add_correlation(const CovarianceBlock& block, const Set& set, Readings& readings) {
  const std::size_t size = block.readings.size();
  std::vector<std::size_t> rows, present;
  for (std::size_t row = 0; row < size; ++row) {
    const std::size_t reading = set.first + block.readings[row];
    if (std::isnan(readings.values[reading])) continue;
    rows.push_back(row);
    present.push_back(reading);
    readings.noise_std[reading] = std::sqrt(std::pow(readings.noise_std[reading], 2) + block.matrix[row * size + row]);
  }
  if (rows.empty()) return;
  std::vector<double> correlation;
  correlation.reserve(rows.size() * rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < rows.size(); ++j) {
      const double scale = readings.noise_std[present[i]] * readings.noise_std[present[j]];
      correlation.push_back(i == j && scale > 0 ? 1 : block.matrix[rows[i] * size + rows[j]] / scale);
    }
  }
  std::optional<DenseCholesky> factor = DenseCholesky::of(std::move(correlation), rows.size());
  if (!factor) {
    throw InputError(set.model->origin +
                     ": the covariance is not positive definite, or too nearly singular to invert; a smooth function, "
                     "or two readings in one place, need a noise_std beside it");
  }
  correlations_.push_back({std::move(present), std::move(*factor)});
}

const NoiseModel& Noise::model_of(std::size_t reading) const {
  static const NoiseModel plain{};
  const auto& model = (std::ranges::upper_bound(sets_, reading, {}, &Set::first) - 1)->model;
  return model ? *model : plain;
}

const Loss& Noise::loss(std::size_t reading) const { return model_of(reading).loss; }
bool Noise::is_multiplicative(std::size_t reading) const { return model_of(reading).is_multiplicative; }
const std::string& Noise::origin(std::size_t reading) const { return model_of(reading).origin; }

void Noise::transform(std::vector<double>& x,
                      std::vector<double> (DenseCholesky::*product)(const std::vector<double>&) const) const {
  for (const auto& [readings, factor] : correlations_) {
    std::vector<double> part(readings.size());
    for (std::size_t i = 0; i < part.size(); ++i) part[i] = x[readings[i]];
    part = (factor.*product)(part);
    for (std::size_t i = 0; i < part.size(); ++i) x[readings[i]] = part[i];
  }
}

std::vector<double> standardized_residuals(const Readings& readings, std::span<const double> predicted) {
  std::vector<double> residuals(predicted.size());
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    const double observed = readings.values[i];
    const bool is_ratio = readings.noise && readings.noise->is_multiplicative(i);
    const double error = is_ratio ? std::log(observed / predicted[i]) : observed - predicted[i];
    residuals[i] = is_ratio && std::isinf(error) ? NAN : error / readings.noise_std[i];
  }
  if (readings.noise) readings.noise->decorrelate(residuals);
  return residuals;
}

std::vector<double> draw_readings(const Readings& exact, std::uint64_t key) {
  const Noise* noise = exact.noise.get();
  std::vector<double> values(exact.values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool is_normal = noise == nullptr || noise->loss(i).kind == Loss::Kind::gaussian;
    values[i] = is_normal ? random_normal(key, i) : noise->loss(i).draw(random_key(key, 2 * i));
  }
  if (noise != nullptr) noise->correlate(values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double error = exact.noise_std[i] * values[i];
    values[i] =
        noise != nullptr && noise->is_multiplicative(i) ? exact.values[i] * std::exp(error) : exact.values[i] + error;
  }
  return values;
}

}  // namespace infem
