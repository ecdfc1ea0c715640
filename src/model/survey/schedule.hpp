#pragma once

#include <map>
#include <span>
#include <vector>

#include "model/description.hpp"

namespace infem {

/// When and in which experiment each reading is taken. A steady PDE has the one step 1.
class Schedule {
 public:
  /// A reading between two steps has a share in each.
  struct Share {
    std::uint32_t reading;
    std::uint32_t channel;  ///< among the readings of the `stations`
    double weight;
  };

  explicit Schedule(const ModelDescription& model);

  /// The model's sets, with each sensor once, however often it reads.
  [[nodiscard]] const std::vector<SensorSet>& stations() const { return stations_; }
  [[nodiscard]] std::size_t channel_count() const { return channel_count_; }
  [[nodiscard]] std::size_t reading_count() const { return ends_.empty() ? 0 : ends_.back(); }
  [[nodiscard]] const SensorSet& set_of(std::size_t reading) const;

  [[nodiscard]] std::span<const Share> shares(int experiment, int step) const;
  /// The last step with a reading, or with one whose weight is not 0 if there are `weights`; else -1.
  [[nodiscard]] int last_step(int experiment, std::span<const double> weights = {}) const;

 private:
  std::vector<SensorSet> stations_;
  std::vector<std::size_t> ends_;  // of each set's readings
  std::size_t channel_count_ = 0;
  std::vector<std::map<int, std::vector<Share>>> shares_;  // [experiment][step]
};

}  // namespace infem
