#include "study/report/draw/axis.hpp"

#include <fmt/format.h>

#include <array>

#include "study/report/draw/html.hpp"

namespace infem::report {
namespace {

std::string power_of_ten(int exponent) {
  if (exponent == 0 || exponent == 1) return exponent == 0 ? "1" : "10";
  constexpr std::array raised = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text = "10";
  for (const char digit : std::to_string(exponent)) text += digit == '-' ? "⁻" : raised.at(digit - '0');
  return text;
}

int exponent_of(double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9)); }

void place_ticks(Ticks& result, const Axis& axis, double step) {
  result.ticks.clear();
  result.unit.clear();
  const Range& range = axis.range;
  const double first = std::ceil(range.lower / step - 1e-9), last = std::floor(range.upper / step + 1e-9);
  const double decade = std::pow(10, exponent_of(range.length()) + 1);
  const double offset = range.magnitude() > 1e7 * step ? decade * std::round(range.lower / decade) : 0;
  const double largest = Range{range.lower - offset, range.upper - offset}.magnitude();
  const int exponent = largest < 1e-2 || step >= 1e5 ? exponent_of(largest) : 0;
  if (exponent != 0) result.unit = "×" + power_of_ten(exponent);
  if (offset != 0) result.unit += fmt::format(" {} {}", offset < 0 ? "−" : "+", number(std::abs(offset), 15));
  for (int i = 0; i <= last - first; ++i) {
    const double value = (first + i) * step,
                 shown = std::round((value - offset) / step) * step / std::pow(10, exponent);
    result.ticks.push_back({range.share(value), axis.kind == Axis::Kind::logarithmic
                                                    ? power_of_ten(static_cast<int>(std::lround(value)))
                                                    : fmt::format("{}{:.{}f}", shown < 0 ? "−" : "", std::abs(shown),
                                                                  std::max(0, exponent - exponent_of(step)))});
  }
}

}  // namespace

Range Range::of(std::span<const double> values) {
  Range range;
  for (const double value : values) range.add(value);
  return range;
}

Range Range::padded(double margin) const {
  if (empty()) return {0, 1};
  const double flat_pad = magnitude() > 1e-280 ? magnitude() / 10 : 1;
  const double pad = is_flat() ? flat_pad : margin * length();
  return {lower - pad, upper + pad};
}

Axis Axis::logarithmic(std::span<const double> values, std::string title) {
  Range range;
  for (const double value : values) range.add(std::log10(value));
  if (range.empty()) range.add(0);
  return {{std::floor(range.lower - 1e-6), std::ceil(range.upper + 1e-6)}, std::move(title), Kind::logarithmic};
}

Ticks::Ticks(const Axis& axis, double length, bool is_horizontal) {
  const double least = std::max(axis.range.length() / 8, axis.kind == Axis::Kind::linear ? 0.0 : 1.0);
  for (int exponent = exponent_of(least);; ++exponent) {
    for (const double factor : {1, 2, 5}) {
      const double step = factor * std::pow(10, exponent);
      if (step < least * (1 - 1e-9)) continue;
      place_ticks(*this, axis, step);
      if (ticks.size() < 2 || length * step / axis.range.length() >= (is_horizontal ? width() + 12 : 22)) return;
    }
  }
}

double Ticks::width() const {
  std::ptrdiff_t letters = 0;
  for (const Tick& tick : ticks) {
    letters = std::max(letters, std::ranges::count_if(tick.label, [](char byte) { return (byte & 0xc0) != 0x80; }));
  }
  return 7.4 * static_cast<double>(letters);
}

}  // namespace infem::report
