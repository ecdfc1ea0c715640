#include "study/data_summary.hpp"

#include <cmath>

#include "model/noise/noise.hpp"

namespace infem {

std::vector<DataSummary> summarise_data(const ProblemFile& file, const Readings& readings,
                                        const std::vector<double>& predicted) {
  std::vector<DataSummary> summaries;
  const bool has_fit = !predicted.empty() && !readings.values.empty();
  const std::vector<double> residuals = has_fit ? standardized_residuals(readings, predicted) : std::vector<double>();
  std::size_t first = 0;
  for (const SensorSet& sensors : file.model.sensors) {
    const DataSet& given = file.sets[summaries.size()];
    DataSummary& set = summaries.emplace_back();
    set.name = given.name;
    set.sensors = static_cast<std::int64_t>(sensors.size());
    set.skipped = given.skipped;
    if (given.noise) set.noise = given.noise->description();
    set.is_robust = given.noise && given.noise->loss.kind != Loss::Kind::gaussian;
    bool has_one_noise = true;
    double misfit = 0;
    for (const std::size_t end = first + sensors.reading_count(); first < end; ++first) {
      if (!readings.values.empty() && std::isnan(readings.values[first])) continue;
      ++set.readings;
      if (readings.values.empty()) continue;
      const double noise_std = readings.noise_std[first];
      has_one_noise = has_one_noise && set.noise_std.value_or(noise_std) == noise_std;
      set.noise_std = noise_std;
      if (!has_fit) continue;
      const double residual = residuals[first];
      misfit += (readings.noise ? readings.noise->loss(first) : Loss()).value(residual);
      set.squares += residual * residual;
      set.outliers += std::abs(residual) > 3 ? 1 : 0;
    }
    if (!has_one_noise) set.noise_std.reset();
    if (has_fit) set.misfit = misfit;
  }
  return summaries;
}

}  // namespace infem
