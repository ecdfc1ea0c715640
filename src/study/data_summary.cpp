#include "study/data_summary.hpp"

#include <cmath>

namespace infem {

std::vector<DataSummary> summarise_data(const ProblemFile& file, const Readings& readings,
                                        const std::vector<double>& predicted) {
  std::vector<DataSummary> summaries;
  std::size_t first = 0;
  for (const SensorSet& sensors : file.model.sensors) {
    const DataSet& given = file.sets[summaries.size()];
    DataSummary& set = summaries.emplace_back();
    set.name = given.name;
    set.sensors = static_cast<std::int64_t>(sensors.size());
    set.skipped = given.skipped;
    bool has_one_noise = true;
    double squares = 0;
    for (const std::size_t end = first + sensors.reading_count(); first < end; ++first) {
      if (!readings.values.empty() && std::isnan(readings.values[first])) continue;
      ++set.readings;
      if (readings.values.empty()) continue;
      const double noise_std = readings.noise_std[first];
      has_one_noise = has_one_noise && set.noise_std.value_or(noise_std) == noise_std;
      set.noise_std = noise_std;
      if (!predicted.empty()) squares += std::pow((readings.values[first] - predicted[first]) / noise_std, 2);
    }
    if (!has_one_noise) set.noise_std.reset();
    if (!predicted.empty() && !readings.values.empty()) set.misfit = squares / 2;
  }
  return summaries;
}

}  // namespace infem
