#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "study/report/draw/bitmap.hpp"

namespace infem::report {

using Pair = std::array<double, 2>;

/// `values` at `first`, `first + step` and so on.
std::vector<Pair> evenly_spaced(std::span<const double> values, double first = 0, double step = 1);

/// Counts of values in equal bins.
class Histogram {
 public:
  /// Values beyond `range` count for the outermost bins, and those that are not finite for none.
  Histogram(std::span<const double> values, const Range& range);
  /// The centre of each bin and the density there.
  [[nodiscard]] const std::vector<Pair>& bins() const { return bins_; }
  [[nodiscard]] double highest() const;

 private:
  std::vector<Pair> bins_;
};

/// A figure in SVG, whose size does not grow with its data. A `style` is classes of the style sheet, and a `label` adds
/// it to the legend. Points that are not finite are left out.
class Chart {
 public:
  /// With an `aspect`, the height over the width, it is a map and has no grid.
  Chart(Axis x, Axis y, std::optional<double> aspect = {});

  /// Of points that ascend in x.
  void line(std::span<const Pair> points, std::string_view style, std::string_view label = {});
  void band(std::span<const Pair> lower, std::span<const Pair> upper, std::string_view style, std::string_view label);
  void level(double y, std::string_view style, std::string_view label = {});
  void upright(double x, std::string_view style, std::string_view label = {});
  /// Where there are many, the shade tells how many fall together.
  void dots(std::span<const Pair> points, std::string_view style, std::string_view label = {});
  void bars(const Histogram& histogram, std::string_view style, std::string_view label = {});

  // For maps. The caller keeps the counts small.
  void image(const Bitmap& bitmap, const ColourScale& scale);
  void rings(std::span<const Pair> points, double radius, std::string_view style, std::optional<Rgb> fill = {});
  void diamonds(std::span<const Pair> points, std::string_view style);
  /// From each point with an even number to the next.
  void segments(std::span<const Pair> ends, std::string_view style);
  void colour_bar(const ColourScale& scale);

  [[nodiscard]] Html figure(const std::string& title, const std::string& detail = {}) const;

 private:
  /// In the drawing, and at most a little outside the frame.
  [[nodiscard]] std::optional<Pair> place(const Pair& point) const;
  void add_path(const std::string& path, std::string_view kind, std::string_view style, std::string_view label);
  [[nodiscard]] Html axes() const;

  Axis x_, y_;
  bool is_map_;
  double left_ = 0, width_ = 0, height_ = 0;
  Html marks_, below_, legend_;
};

}  // namespace infem::report
