#include "study/input/noise_table.hpp"

#include <fmt/format.h>

#include <cmath>

#include "study/input/noise_covariance.hpp"

namespace infem {
namespace {

SettingsTable noise_keys(const Setting& noise) {
  if (noise.is_number()) noise.fail("this is a table; the standard deviation of a reading's error is `noise_std`");
  return noise.table({"relative", "multiplicative", "covariance", "covariance_file", "student_t", "huber"});
}

Loss read_loss(const SettingsTable& table) {
  const auto degrees = table.find("student_t"), threshold = table.find("huber");
  if (!degrees && !threshold) return {};
  if (degrees) table.refuse({"huber"}, "student_t is given too; keep one of them");
  table.refuse({"covariance", "covariance_file"}, "errors with heavy tails are independent; keep one of the two");
  const Setting& shape = degrees ? *degrees : *threshold;
  if (!shape.is_number() || !(shape.real() >= 0.1 && shape.real() <= 1e6)) {
    shape.fail_expecting(degrees ? "the degrees of freedom, from 0.1 to 1e6, such as 4"
                                 : "a threshold in standard deviations, from 0.1 to 1e6, such as 1.5");
  }
  return {degrees ? Loss::Kind::student_t : Loss::Kind::huber, shape.real()};
}

}  // namespace

bool gives_errors(const Setting& noise) {
  const SettingsTable table = noise_keys(noise);
  return table.find("relative") || table.find("covariance") || table.find("covariance_file");
}

std::shared_ptr<const NoiseModel> read_noise_table(const Setting& noise, const SensorSet& sensors,
                                                   const std::vector<std::string>& labels, ProblemFile& problem) {
  const SettingsTable table = noise_keys(noise);
  const auto model = std::make_shared<NoiseModel>();
  model->origin = noise.origin();
  model->loss = read_loss(table);
  if (const auto multiplicative = table.find("multiplicative")) model->is_multiplicative = multiplicative->boolean();
  if (const auto relative = table.find("relative")) {
    if (model->is_multiplicative)
      relative->fail("multiplicative noise is relative already; give its size as noise_std");
    model->relative = relative->positive();
    if (model->relative > 1) relative->fail_expecting("a share of the reading up to 1, such as 0.05 for 5 %");
  }
  if (const auto file = table.find("covariance_file")) {
    table.refuse({"covariance"}, "covariance_file is given too; keep one of them");
    model->covariance = read_covariance_file(*file, sensors, problem);
  } else if (const auto covariance = table.find("covariance")) {
    model->covariance = read_noise_covariance(*covariance, sensors, labels, problem);
  }
  return model;
}

void attach_noise(Readings& readings, const ProblemFile& problem) {
  std::vector<Noise::Set> sets;
  for (const SensorSet& sensors : problem.model.sensors) {
    const std::size_t first = sets.empty() ? 0 : sets.back().first + sets.back().count;
    sets.push_back({first, sensors.reading_count(), problem.sets[sets.size()].noise});
  }
  Noise::attach(readings, std::move(sets));
}

}  // namespace infem
