#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

namespace infem::report {

struct Range {
  double lower = std::numeric_limits<double>::infinity(), upper = -std::numeric_limits<double>::infinity();

  /// Whether differences of such numbers are finite. Others are never added.
  static bool can_hold(double value) { return std::abs(value) < 1e300; }
  static Range of(std::span<const double> values);

  void add(double value) {
    if (!can_hold(value)) return;
    lower = std::min(lower, value);
    upper = std::max(upper, value);
  }
  void add(const Range& other) {
    add(other.lower);
    add(other.upper);
  }
  [[nodiscard]] bool empty() const { return upper < lower; }
  [[nodiscard]] bool holds(double value) const { return value >= lower && value <= upper; }
  [[nodiscard]] double length() const { return upper - lower; }
  [[nodiscard]] double magnitude() const { return std::max(-lower, upper); }
  /// Empty, or one number but for round-off.
  [[nodiscard]] bool is_flat() const { return empty() || length() <= 1e-12 * magnitude() + 1e-290; }
  [[nodiscard]] double share(double value) const { return (value - lower) / length(); }
  [[nodiscard]] double at(double share) const { return lower + share * length(); }
  /// Longer by `margin` of its length at each end, and never flat.
  [[nodiscard]] Range padded(double margin = 0.04) const;
};

struct Axis {
  enum class Kind : std::uint8_t { linear, whole_numbers, logarithmic };

  Range range;  ///< not flat; of the logarithms to base 10, if it is logarithmic
  std::string title;
  Kind kind = Kind::linear;

  /// Whole decades around the positive `values`.
  static Axis logarithmic(std::span<const double> values, std::string title);
  /// From 0 to 1 along it; not finite for a value that it cannot show.
  [[nodiscard]] double share(double value) const {
    return range.share(kind == Kind::logarithmic ? std::log10(value) : value);
  }
};

struct Ticks {
  struct Tick {
    double share;
    std::string label;
  };
  std::vector<Tick> ticks;
  std::string unit;  ///< what the labels leave out, such as "×10⁻⁴"

  /// Round numbers whose labels do not touch on an axis of `length` points.
  Ticks(const Axis& axis, double length, bool is_horizontal);
  /// Of the longest label, in points.
  [[nodiscard]] double width() const;
};

}  // namespace infem::report
