#include "study/report/draw/chart.hpp"

#include <utility>

namespace infem::report {
namespace {

// In points of the drawing, which the page scales to about as many pixels.
constexpr double full_width = 340, top_margin = 8, right_margin = 14, axis_room = 36, bar_room = 40;
constexpr double plain_height = 180, tallest_map = 290;

void append_point(std::string& path, char command, const Pair& point) {
  // Whole numbers print several times as fast as fractions.
  const auto x = std::lround(10 * point[0]), y = std::lround(10 * point[1]);
  fmt::format_to(std::back_inserter(path), "{}{}.{} {}.{}", command, x / 10, x % 10, y / 10, y % 10);
}

Html axis_title(const Axis& axis, const Ticks& ticks) {
  return shortened(axis.title, 28) + (ticks.unit.empty() ? "" : " (" + ticks.unit + ")");
}

/// Labels below the height `y`, on a line of `length` from `left`.
Html horizontal_ticks(const Ticks& ticks, double left, double length, double y) {
  Html labels;
  std::string path;
  for (const auto& [share, label] : ticks.ticks) {
    const double x = left + share * length;
    append_point(path, 'M', {x, y});
    path += "v4";
    const double centre = std::min(x, full_width - ticks.width() / 2);
    labels += html(R"(<text x="{:.1f}" y="{:.1f}">{}</text>)", centre, y + 16, label);
  }
  return html(R"(<path class="frame" d="{}"/>{})", Html::trusted(path), labels);
}

}  // namespace

std::vector<Pair> evenly_spaced(std::span<const double> values, double first, double step) {
  std::vector<Pair> points;
  for (const double value : values) points.push_back({first + step * static_cast<double>(points.size()), value});
  return points;
}

Histogram::Histogram(std::span<const double> values, const Range& range) {
  const auto total = static_cast<double>(std::ranges::count_if(values, Range::can_hold));
  const double count = std::clamp(std::round(3 * std::cbrt(total)), 8.0, 60.0);
  for (int bin = 0; bin < count; ++bin) bins_.push_back({range.at((bin + 0.5) / count), 0});
  for (const double value : values) {
    if (!Range::can_hold(value)) continue;
    bins_[static_cast<int>(std::clamp(range.share(value) * count, 0.0, count - 1))][1] +=
        count / total / range.length();
  }
}

double Histogram::highest() const {
  return std::ranges::max(bins_, {}, [](const Pair& bin) { return bin[1]; })[1];
}

Chart::Chart(Axis x, Axis y, std::optional<double> aspect) : x_(std::move(x)), y_(std::move(y)), is_map_(aspect) {
  // The labels decide the margin, and in a map the margin decides the height and so the labels.
  constexpr double title_room = 25;
  double labels = 21;
  while (left_ < labels + title_room) {
    left_ = labels + title_room;
    width_ = full_width - right_margin - left_;
    height_ = aspect ? std::min(*aspect * width_, tallest_map) : plain_height;
    if (aspect) width_ = height_ / *aspect;
    labels = Ticks(y_, height_, false).width();
  }
}

std::optional<Pair> Chart::place(const Pair& point) const {
  const double x = x_.share(point[0]), y = y_.share(point[1]);
  if (!std::isfinite(x) || !std::isfinite(y)) return std::nullopt;
  return Pair{left_ + width_ * std::clamp(x, 0.0, 1.0), top_margin + height_ * (1 - std::clamp(y, 0.0, 1.0))};
}

void Chart::add_path(const std::string& path, std::string_view kind, std::string_view style, std::string_view label) {
  if (path.empty()) return;
  marks_ += html(R"(<path class="{} {}" d="{}"/>)", kind, style, Html::trusted(path));
  if (!label.empty()) legend_ += html(R"(<span><i class="{} {}"></i>{}</span> )", kind, style, label);
}

void Chart::line(std::span<const Pair> points, std::string_view style, std::string_view label) {
  std::string path;
  char command = 'M';
  std::vector<Pair> column;  // the points within one point of x, of which only the extremes show
  const auto flush = [&] {
    if (column.empty()) return;
    const auto [low, high] = std::ranges::minmax_element(column, {}, [](const Pair& point) { return point[1]; });
    append_point(path, std::exchange(command, 'L'), *std::min(low, high));
    if (low != high) append_point(path, 'L', *std::max(low, high));
    column.clear();
  };
  for (const Pair& point : points) {
    const std::optional<Pair> at = place(point);
    if (!at || (!column.empty() && (*at)[0] >= column.front()[0] + 1)) flush();
    if (at) column.push_back(*at);
    if (!at && std::exchange(command, 'M') == 'L') path += "h0";
  }
  flush();
  add_path(path, "line", style, label);
}

void Chart::band(std::span<const Pair> lower, std::span<const Pair> upper, std::string_view style,
                 std::string_view label) {
  std::string path;
  for (std::size_t first = 0, end = 0; first < lower.size(); first = ++end) {
    while (end < lower.size() && place(lower[end]) && place(upper[end])) ++end;
    for (std::size_t i = first; i < end; ++i) append_point(path, i == first ? 'M' : 'L', *place(lower[i]));
    for (std::size_t i = end; i-- > first;) append_point(path, 'L', *place(upper[i]));
  }
  add_path(path, "area", style, label);
}

void Chart::level(double y, std::string_view style, std::string_view label) {
  if (!Range{0, 1}.holds(y_.share(y))) return;
  add_path(fmt::format("M{:.1f} {:.1f}h{:.1f}", left_, top_margin + height_ * (1 - y_.share(y)), width_), "line", style,
           label);
}

void Chart::upright(double x, std::string_view style, std::string_view label) {
  if (!Range{0, 1}.holds(x_.share(x))) return;
  add_path(fmt::format("M{:.1f} {}v{:.1f}", left_ + width_ * x_.share(x), top_margin, height_), "line", style, label);
}

void Chart::dots(std::span<const Pair> points, std::string_view style, std::string_view label) {
  constexpr std::size_t most_single = 1000;
  if (points.size() <= most_single) {
    std::string path;
    for (const Pair& point : points) {
      const std::optional<Pair> at = place(point);
      if (!at) continue;
      append_point(path, 'M', *at);
      path += "h0";
    }
    add_path(path, points.size() > 150 ? "dots small" : "dots", style, label);
    return;
  }
  constexpr int pitch = 3, across = static_cast<int>(full_width) / pitch + 1, shades = 4;
  std::vector<int> counts(across * across, 0);
  for (const Pair& point : points) {
    if (const auto at = place(point)) ++counts[std::lround((*at)[1] / pitch) * across + std::lround((*at)[0] / pitch)];
  }
  const double most = std::log(std::ranges::max(counts) + 1.0);
  std::array<std::string, shades> paths;
  for (int square = 0; square < across * across; ++square) {
    if (counts[square] == 0) continue;
    paths[static_cast<int>(shades * std::log(counts[square]) / most)] +=
        fmt::format("M{} {}h0", square % across * pitch, square / across * pitch);
  }
  for (int shade = 0; shade < shades; ++shade) {
    add_path(paths[shade], "dots small", fmt::format("{} shade{}", style, shade), label);
    if (!paths[shade].empty()) label = {};
  }
}

void Chart::bars(const Histogram& histogram, std::string_view style, std::string_view label) {
  const std::vector<Pair>& bins = histogram.bins();
  const double half = 0.46 * (bins[1][0] - bins[0][0]);
  std::string path;
  for (const auto& [centre, density] : bins) {
    const std::optional<Pair> from = place({centre - half, 0}), to = place({centre + half, density});
    if (density == 0 || !from || !to) continue;
    append_point(path, 'M', *from);
    // One outlier among a million still shows.
    path += fmt::format("V{:.1f}H{:.1f}V{:.1f}", std::min((*to)[1], (*from)[1] - 1.5), (*to)[0], (*from)[1]);
  }
  add_path(path, "area", style, label);
}

void Chart::image(const Bitmap& bitmap, const ColourScale& scale) {
  marks_ += html(R"(<image x="{:.1f}" y="{}" width="{:.1f}" height="{:.1f}" preserveAspectRatio="none" href="{}"/>)",
                 left_, top_margin, width_, height_, bitmap.data_url(scale));
}

void Chart::rings(std::span<const Pair> points, double radius, std::string_view style, std::optional<Rgb> fill) {
  const std::string circle = fmt::format("m0 -{0:.1f}a{0:.1f} {0:.1f} 0 1 0 .01 0z", radius);
  std::string path;
  for (const Pair& point : points) {
    const std::optional<Pair> at = place(point);
    if (!at) continue;
    append_point(path, 'M', *at);
    path += circle;
  }
  if (path.empty()) return;
  marks_ += html(R"(<path class="{}"{} d="{}"/>)", style, fill ? html(R"( fill="{}")", css_colour(*fill)) : Html(),
                 Html::trusted(path));
}

void Chart::diamonds(std::span<const Pair> points, std::string_view style) {
  std::string path;
  for (const Pair& point : points) {
    const std::optional<Pair> at = place(point);
    if (!at) continue;
    append_point(path, 'M', *at);
    path += "m0 -4l4 4l-4 4l-4 -4z";
  }
  add_path(path, "diamonds", style, {});
}

void Chart::segments(std::span<const Pair> ends, std::string_view style) {
  std::string path;
  for (std::size_t i = 0; i + 1 < ends.size(); i += 2) {
    const std::optional<Pair> from = place(ends[i]), to = place(ends[i + 1]);
    if (!from || !to) continue;
    append_point(path, 'M', *from);
    append_point(path, 'L', *to);
  }
  add_path(path, "line", style, {});
}

void Chart::colour_bar(const ColourScale& scale) {
  static const Bitmap ramp = [] {
    std::vector<double> shares(128);
    for (std::size_t i = 0; i < shares.size(); ++i) shares[i] = (static_cast<double>(i) + 0.5) / 128;
    return Bitmap(shares, 128, {0, 1});
  }();
  const double y = top_margin + height_ + axis_room + 2, length = full_width - right_margin - left_;
  constexpr double thickness = 9;
  const Ticks ticks({scale.range, ""}, length, true);
  below_ = html(R"(<g class="bar"><image x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}" preserveAspectRatio="none" )"
                R"(href="{}"/>{}<text class="end" x="{}" y="{:.1f}">{}</text>)",
                left_, y, length, thickness, ramp.data_url({scale.palette, {0, 1}}),
                horizontal_ticks(ticks, left_, length, y + thickness), full_width - right_margin, y + thickness + 28,
                ticks.unit);
  for (const int end : {0, 1}) {
    if (!(end == 0 ? scale.has_lower : scale.has_higher)) continue;
    below_ += html(R"(<path fill="{}" d="M{:.1f} {:.1f}v{}l{} {}z"/>)", css_colour(colour_at(scale.palette, end)),
                   left_ + end * length, y, thickness, end == 0 ? -8 : 8, -thickness / 2);
  }
  below_ += html("</g>");
}

Html Chart::axes() const {
  const Ticks across(x_, width_, true), up(y_, height_, false);
  const double bottom = top_margin + height_;
  Html labels;
  std::string ticks, grid;
  for (const auto& [share, label] : up.ticks) {
    const double y = bottom - share * height_;
    ticks += fmt::format("M{:.1f} {:.1f}h-4", left_, y);
    if (!is_map_) grid += fmt::format("M{:.1f} {:.1f}h{:.1f}", left_, y, width_);
    labels += html(R"(<text class="end" x="{:.1f}" y="{:.1f}">{}</text>)", left_ - 6, y + 4, label);
  }
  ticks += fmt::format("M{:.1f} {}v{:.1f}h{:.1f}", left_, top_margin, height_, width_);
  if (is_map_) ticks += fmt::format("V{}z", top_margin);
  return html(
      R"svg(<path class="grid" d="{}"/><path class="frame" d="{}"/>{}{}<text x="{:.1f}" y="{:.1f}">{}</text>)svg"
      R"svg(<text transform="translate(12 {:.1f}) rotate(-90)">{}</text>)svg",
      Html::trusted(grid), Html::trusted(ticks), labels, horizontal_ticks(across, left_, width_, bottom),
      left_ + width_ / 2, bottom + 30, axis_title(x_, across), top_margin + height_ / 2, axis_title(y_, up));
}

Html Chart::figure(const std::string& title, const std::string& detail) const {
  return html(
      "<figure><figcaption><b>{0}</b> {1}</figcaption>\n"
      "<div><svg viewBox=\"0 0 {2} {3:.0f}\" role=\"img\" aria-label=\"{0}\">{4}{5}{6}</svg>{7}</div></figure>\n",
      shortened(title, 120), shortened(detail, 160), full_width,
      top_margin + height_ + axis_room + (below_.empty() ? 0 : bar_room + 3), axes(), marks_, below_,
      legend_.empty() ? legend_ : html("<p class=legend>{}</p>", legend_));
}

}  // namespace infem::report
