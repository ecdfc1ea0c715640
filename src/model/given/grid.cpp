#include "model/given/grid.hpp"

#include <algorithm>
#include <cmath>

namespace infem {
namespace {

struct Interval {
  std::size_t below = 0;
  double fraction = 0;
};

std::optional<Interval> find_interval(const std::vector<double>& lines, double coordinate) {
  if (lines.size() < 2) return Interval{};
  const auto above = std::upper_bound(lines.begin() + 1, lines.end() - 1, coordinate);
  const double fraction = (coordinate - above[-1]) / (above[0] - above[-1]);
  if (!(std::abs(fraction - 0.5) <= 1 + 1e-6)) return std::nullopt;
  return Interval{static_cast<std::size_t>(above - lines.begin() - 1), std::clamp(fraction, 0.0, 1.0)};
}

}  // namespace

std::optional<double> Grid::at(const Point& point) const {
  std::array<Interval, 3> intervals;
  for (int axis = 0; axis < 3; ++axis) {
    const std::optional<Interval> found = find_interval(lines[axis], point[axis]);
    if (!found) return std::nullopt;
    intervals[axis] = *found;
    // Halfway between two lines, rounding must not decide.
    if (is_nearest) intervals[axis].fraction = found->fraction > 0.5 - 1e-7 ? 1 : 0;
  }
  double sum = 0, total_weight = 0;
  for (unsigned corner = 0; corner < 8; ++corner) {
    double weight = 1;
    std::size_t index = 0;
    for (int axis = 2; axis >= 0; --axis) {
      const unsigned step = (corner >> axis) & 1U;
      weight *= step == 1 ? intervals[axis].fraction : 1 - intervals[axis].fraction;
      index = index * std::max<std::size_t>(1, lines[axis].size()) + intervals[axis].below + step;
    }
    if (weight == 0 || std::isnan(values[index])) continue;
    sum += weight * values[index];
    total_weight += weight;
  }
  return total_weight > 1e-7 ? std::optional(sum / total_weight) : std::nullopt;
}

}  // namespace infem
