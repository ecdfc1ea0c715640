#include "form/curve.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "form/tape.hpp"
#include "infem/errors.hpp"

namespace infem::form {
namespace {

/// Of the intervals between sorted points.
struct Chords {
  std::vector<double> widths, slopes;
};

/// Continuity of the curvature is a diagonally dominant tridiagonal system.
std::vector<double> spline_slopes(const Chords& chords) {
  const std::size_t last = chords.widths.size();
  std::vector<double> slopes(last + 1), above(last + 1);
  above[0] = 0.5;
  slopes[0] = 1.5 * chords.slopes[0];
  for (std::size_t i = 1; i <= last; ++i) {
    const double left = i == last ? 1 : chords.widths[i] / (chords.widths[i - 1] + chords.widths[i]);
    const double load = 3 * (left * chords.slopes[i - 1] + (i == last ? 0 : (1 - left) * chords.slopes[i]));
    const double pivot = 2 - left * above[i - 1];
    above[i] = (1 - left) / pivot;
    slopes[i] = (load - left * slopes[i - 1]) / pivot;
  }
  for (std::size_t i = last; i-- > 0;) slopes[i] -= above[i] * slopes[i + 1];
  return slopes;
}

bool have_one_sign(double a, double b) { return (a > 0 && b > 0) || (a < 0 && b < 0); }

/// That of the parabola through three points, cut back to what keeps the `outer` interval monotone.
double monotone_end_slope(const Chords& chords, std::size_t outer, std::size_t inner) {
  const double chord = chords.slopes[outer];
  const double share = chords.widths[outer] / (chords.widths[outer] + chords.widths[inner]);
  const double slope = chord + share * (chord - chords.slopes[inner]);
  if (!have_one_sign(slope, chord)) return 0;
  return std::abs(slope) > 3 * std::abs(chord) ? 3 * chord : slope;
}

std::vector<double> monotone_slopes(const Chords& chords) {
  const std::size_t last = chords.widths.size();
  if (last == 1) return {chords.slopes[0], chords.slopes[0]};
  std::vector<double> slopes(last + 1);
  for (std::size_t i = 1; i < last; ++i) {
    if (!have_one_sign(chords.slopes[i - 1], chords.slopes[i])) continue;
    const double left = (1 + chords.widths[i] / (chords.widths[i - 1] + chords.widths[i])) / 3;
    slopes[i] = 1 / (left / chords.slopes[i - 1] + (1 - left) / chords.slopes[i]);
  }
  slopes.front() = monotone_end_slope(chords, 0, 1);
  slopes.back() = monotone_end_slope(chords, last - 1, last - 2);
  return slopes;
}

/// The indices of the points, by rising x.
std::vector<std::size_t> checked_order(std::span<const double> x, std::span<const double> y,
                                       const std::function<std::string(std::size_t)>& name_of) {
  const auto name = [&](std::size_t i) { return name_of ? name_of(i) : fmt::format("entry {}", i); };
  if (x.size() != y.size()) {
    throw InputError(fmt::format("a table needs a y for each x, but found {} of x and {} of y", x.size(), y.size()));
  }
  if (x.size() < 2 || x.size() > Curve::max_points) {
    throw InputError(fmt::format("a table needs 2 to {} points, but found {}", Curve::max_points, x.size()));
  }
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (std::isfinite(x[i]) && std::isfinite(y[i])) continue;
    throw InputError(fmt::format("{} of the table is ({}, {}); leave out what is not finite", name(i), x[i], y[i]));
  }
  std::vector<std::size_t> order(x.size());
  std::iota(order.begin(), order.end(), 0);
  const auto abscissa = [&](std::size_t i) { return x[i]; };
  std::ranges::stable_sort(order, {}, abscissa);
  if (const auto twin = std::ranges::adjacent_find(order, {}, abscissa); twin != order.end()) {
    throw InputError(fmt::format("the table has x = {} twice, at {} and {}; keep one of them, or their mean", x[*twin],
                                 name(twin[0]), name(twin[1])));
  }
  return order;
}

}  // namespace

Curve::Curve(std::span<const double> x, std::span<const double> y, Interpolation interpolation, Outside outside,
             const std::function<std::string(std::size_t)>& name_of)
    : break_count_(static_cast<int>(x.size())) {
  const std::vector<std::size_t> order = checked_order(x, y, name_of);
  const std::size_t last = order.size() - 1;
  Chords chords;
  for (std::size_t i = 0; i < last; ++i) {
    chords.widths.push_back(x[order[i + 1]] - x[order[i]]);
    chords.slopes.push_back((y[order[i + 1]] - y[order[i]]) / chords.widths.back());
  }
  const std::vector<double> slopes =
      interpolation == Interpolation::spline ? spline_slopes(chords) : monotone_slopes(chords);

  for (const std::size_t point : order) numbers_.push_back(x[point]);
  const auto add_piece = [&](std::size_t i, double quadratic, double cubic) {
    numbers_.insert(numbers_.end(), {x[order[i]], y[order[i]], slopes[i], quadratic, cubic});
  };
  add_piece(0, 0, 0);
  for (std::size_t i = 0; i < last; ++i) {
    const double left = slopes[i] - chords.slopes[i], right = slopes[i + 1] - chords.slopes[i];
    const double width = chords.widths[i];
    add_piece(i, -(2 * left + right) / width, (left + right) / width / width);
  }
  add_piece(last, 0, 0);
  if (!std::ranges::all_of(numbers_, [](double number) { return std::isfinite(number); })) {
    throw InputError("the slopes of the table overflow; use other units");
  }
  if (outside == Outside::error) {
    // A field that equals an end is off it by round-off at the quadrature points.
    const double margin = 1e-12 * std::max(std::abs(numbers_[0]), std::abs(numbers_[last]));
    numbers_[0] -= margin;
    numbers_[last] += margin;
    std::fill_n(numbers_.begin() + break_count_, piece_size, NAN);
    std::fill_n(numbers_.end() - piece_size, piece_size, NAN);
  }
  for (const double number : numbers_) hash_ = random_key(hash_, std::bit_cast<std::uint64_t>(number));
}

std::size_t Curve::locate(double x) const {
  const auto breaks = std::span(numbers_).first(break_count_);
  return breaks.size() + piece_size * (std::ranges::upper_bound(breaks, x) - breaks.begin());
}

bool Curve::fails_outside() const { return std::isnan(numbers_.back()); }

bool Curve::equals(const Attachment& other) const {
  const auto bits_of = [](double number) { return std::bit_cast<std::uint64_t>(number); };
  return std::ranges::equal(numbers_, dynamic_cast<const Curve&>(other).numbers_, {}, bits_of, bits_of);
}

Expr curve_leaf(Curve curve) {
  return intern({.operation = Operation::curve, .attachment = std::make_shared<const Curve>(std::move(curve))});
}

std::shared_ptr<const Curve> curve_of(const Expr& leaf) {
  return std::static_pointer_cast<const Curve>(leaf.node().attachment);
}

Expr look_up(const Expr& leaf, const Expr& x, int order) {
  if (order > 3) return 0;
  const Expr value =
      intern({.operation = Operation::look_up, .number = static_cast<double>(order), .operands = {{x}, {leaf}}});
  return x.number() ? constant_value(value) : value;
}

}  // namespace infem::form
