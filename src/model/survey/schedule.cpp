#include "model/survey/schedule.hpp"

#include <cmath>
#include <numeric>
#include <ranges>

namespace infem {
namespace {

bool is_same_part(const Selection& a, const Selection& b) {
  const auto is_same = [](const Selection::Condition& x, const Selection::Condition& y) {
    return x.holds == y.holds && x.is_interior == y.is_interior;
  };
  return a.on == b.on && a.where == b.where && std::ranges::equal(a.also, b.also, is_same);
}

/// Leaves each sensor in `set` once, and returns the new place of each.
std::vector<std::size_t> merge_sensors(SensorSet& set) {
  std::vector<std::size_t> places(set.size());
  std::iota(places.begin(), places.end(), 0);
  if (set.times.empty() && set.experiments.empty()) return places;
  set.times = std::vector<double>();
  set.experiments = std::vector<std::int32_t>();
  for (std::size_t i = 0; Selection& part : std::exchange(set.parts, {})) {
    const auto found = std::ranges::find_if(set.parts, [&](const Selection& kept) { return is_same_part(kept, part); });
    places[i++] = found - set.parts.begin();
    if (found == set.parts.end()) set.parts.push_back(std::move(part));
  }
  const PointSet given = std::exchange(set.places, {{}, {}, set.places.snap});
  const std::vector<Point> ends = std::exchange(set.ends, {});
  std::map<std::pair<Point, Point>, std::size_t> seen;
  for (std::size_t i = 0; i < given.points.size(); ++i) {
    const auto [entry, is_new] =
        seen.emplace(std::pair(given.points[i], ends.empty() ? Point{} : ends[i]), seen.size());
    places[i] = entry->second;
    if (!is_new) continue;
    set.places.points.push_back(given.points[i]);
    set.places.origins.push_back(given.origins[i]);
    if (!ends.empty()) set.ends.push_back(ends[i]);
  }
  return places;
}

/// In steps. A time within rounding error of a step's end is at that.
double position_in_time(const std::optional<TimeDescription>& time, const SensorSet& set, std::size_t sensor) {
  if (!time) return 1;
  if (set.times.empty()) return time->steps;
  const double position = std::clamp(set.times[sensor] / time->end, 0.0, 1.0) * time->steps;
  return std::abs(position - std::round(position)) <= 1e-13 * time->steps ? std::round(position) : position;
}

}  // namespace

Schedule::Schedule(const ModelDescription& model) : stations_(model.sensors), shares_(model.experiment_count()) {
  std::uint32_t reading = 0;
  for (std::size_t index = 0; index < stations_.size(); ++index) {
    const SensorSet& set = model.sensors[index];
    const std::size_t width = set.observed.components.size();
    for (std::size_t sensor = 0; const std::size_t station : merge_sensors(stations_[index])) {
      auto& by_step = shares_[set.experiments.empty() ? 0 : set.experiments[sensor]];
      const double position = position_in_time(model.pde.time, set, sensor++);
      const int step = static_cast<int>(position);
      const double later = position - step;
      for (std::size_t component = 0; component < width; ++component, ++reading) {
        const auto channel = static_cast<std::uint32_t>(channel_count_ + station * width + component);
        by_step[step].push_back({reading, channel, 1 - later});
        if (later > 0) by_step[step + 1].push_back({reading, channel, later});
      }
    }
    channel_count_ += stations_[index].reading_count();
    ends_.push_back(reading);
  }
}

const SensorSet& Schedule::set_of(std::size_t reading) const {
  return stations_[std::ranges::upper_bound(ends_, reading) - ends_.begin()];
}

std::span<const Schedule::Share> Schedule::shares(int experiment, int step) const {
  const auto found = shares_[experiment].find(step);
  return found == shares_[experiment].end() ? std::span<const Share>() : found->second;
}

int Schedule::last_step(int experiment, std::span<const double> weights) const {
  const auto counts = [&](const Share& share) { return weights.empty() || weights[share.reading] != 0; };
  for (const auto& [step, shares] : std::views::reverse(shares_[experiment])) {
    if (std::ranges::any_of(shares, counts)) return step;
  }
  return -1;
}

}  // namespace infem
