#include "study/report/draw/colours.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace infem::report {
namespace {

using Triple = std::array<double, 3>;

/// From lightness, chroma and hue in degrees.
Triple oklab(double lightness, double chroma, double hue) {
  const double angle = hue * std::numbers::pi / 180;
  return {lightness, chroma * std::cos(angle), chroma * std::sin(angle)};
}

Rgb to_srgb(const Triple& lab) {
  const auto cone = [&](double of_a, double of_b) { return std::pow(lab[0] + of_a * lab[1] + of_b * lab[2], 3); };
  const double l = cone(0.3963377774, 0.2158037573), m = cone(-0.1055613458, -0.0638541728),
               s = cone(-0.0894841775, -1.2914855480);
  const auto channel = [&](double of_l, double of_m, double of_s) {
    const double light = std::clamp(of_l * l + of_m * m + of_s * s, 0.0, 1.0);
    const double coded = light <= 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
    return static_cast<std::uint8_t>(std::lround(255 * coded));
  };
  return {channel(4.0767416621, -3.3077115913, 0.2309699292), channel(-1.2684380046, 2.6097574011, -0.3413193965),
          channel(-0.0041960863, -0.7034186147, 1.7076147010)};
}

/// The lightness is monotone, on each half of `signs`, so a scale also reads in grey. Each path stays inside sRGB.
Triple point_on_path(Palette palette, double t) {
  if (palette == Palette::values) {
    return oklab(std::lerp(0.28, 0.925, t), 0.088 + 0.3 * (t - 0.45) * (t - 0.45) * (t > 0.45 ? 1 : 0.5),
                 std::lerp(300.0, 102.0, t));
  }
  if (palette == Palette::spread) {
    return oklab(std::lerp(0.96, 0.28, t), std::lerp(0.04, 0.09, t) + 0.38 * t * (1 - t), std::lerp(95.0, -50.0, t));
  }
  const double away = std::abs(2 * t - 1);
  return oklab(std::lerp(0.97, 0.45, away), 0.14 * away * (1.6 - 0.6 * away), t < 0.5 ? 258 : 30);
}

using ColourTable = std::array<Rgb, 257>;

/// At even steps of the path's length.
ColourTable tabulate(Palette palette) {
  constexpr int steps = 256;
  std::vector<double> lengths = {0};
  for (int i = 1; i <= steps; ++i) {
    const Triple from = point_on_path(palette, (i - 1.0) / steps), to = point_on_path(palette, 1.0 * i / steps);
    lengths.push_back(lengths.back() + std::hypot(to[0] - from[0], to[1] - from[1], to[2] - from[2]));
  }
  ColourTable table{};
  for (int entry = 0, step = 0; entry <= steps; ++entry) {
    const double length = lengths.back() * entry / steps;
    while (step + 1 < steps && lengths[step + 1] < length) ++step;
    const double within = (length - lengths[step]) / (lengths[step + 1] - lengths[step]);
    table[entry] = to_srgb(point_on_path(palette, (step + within) / steps));
  }
  return table;
}

}  // namespace

Rgb colour_at(Palette palette, double share) {
  static const std::array tables = {tabulate(Palette::values), tabulate(Palette::spread), tabulate(Palette::signs)};
  const ColourTable& table = tables[static_cast<std::size_t>(palette)];
  return table[std::lround((share > 0 ? std::min(share, 1.0) : 0) * (table.size() - 1))];
}

std::string css_colour(const Rgb& colour) {
  return fmt::format("#{:02x}{:02x}{:02x}", colour[0], colour[1], colour[2]);
}

}  // namespace infem::report
