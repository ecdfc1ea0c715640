#include "api/arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/interruption.hpp"
#include "base/random.hpp"
#include "infem/errors.hpp"

namespace infem::api {
namespace {

constexpr std::size_t vectors_at_a_time = 16;

}  // namespace

Array to_array(const std::vector<Point>& points, std::size_t dimension) {
  Array array{{points.size(), dimension}, {}};
  for (const Point& point : points) array.values.insert(array.values.end(), point.begin(), point.begin() + dimension);
  return array;
}

std::vector<Point> to_points(const Array& points, int dimension) {
  const auto& [shape, values] = points;
  if (shape.empty() || shape.size() > 2 || std::cmp_not_equal(shape.back(), dimension) ||
      values.size() != (shape.size() == 2 ? shape.front() : 1) * dimension) {
    throw InputError(fmt::format("expected points as rows of {} coordinates, but found {} numbers", dimension,
                                 shape.empty() ? "no row of" : fmt::to_string(fmt::join(shape, " by "))));
  }
  require_finite_vector(values, dimension, "the list of coordinates", true);
  std::vector<Point> result(values.size() / dimension, Point{});
  for (std::size_t i = 0; i < values.size(); ++i) result[i / dimension][i % dimension] = values[i];
  return result;
}

void require_finite_vector(NumbersView numbers, std::int64_t size, const char* name, bool many) {
  if (many ? std::ssize(numbers) % size != 0 : std::ssize(numbers) != size) {
    throw InputError(
        fmt::format("{} has {} numbers, but it needs {}{}", name, numbers.size(), many ? "a multiple of " : "", size));
  }
  const auto bad = std::ranges::find_if(numbers, [](double number) { return !std::isfinite(number); });
  if (bad == numbers.end()) return;
  throw InputError(fmt::format("{} must be finite, but its entry {} is {}", name, bad - numbers.begin(), *bad));
}

// Unseeded random numbers would make each rank solve a part of another problem.
void require_same_on_all_ranks(NumbersView numbers, const char* name, const Communicator& ranks) {
  if (ranks.size() == 1) return;
  double checksum = 0, size = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!std::isfinite(numbers[i])) continue;
    checksum += random_uniform(0, i) * numbers[i];
    size += std::abs(numbers[i]);
  }
  const auto count = static_cast<double>(numbers.size());
  const double spread = ranks.max(checksum) - ranks.min(checksum), scale = ranks.max(size);
  if (ranks.max(count) == ranks.min(count) && !(spread > 1e-12 * scale)) return;
  throw InputError(
      fmt::format("{} is not the same on all ranks; give each the whole of it, and seed random numbers", name));
}

Numbers transform_vectors(const Numbering& numbering, NumbersView numbers,
                          const std::function<std::vector<Vector>(std::span<const Vector>)>& transform) {
  Numbers results;
  results.reserve(numbers.size());
  while (!numbers.empty()) {
    std::vector<Vector> block;
    for (; !numbers.empty() && block.size() < vectors_at_a_time; numbers = numbers.subspan(numbering.size())) {
      block.push_back(numbering.scatter(numbers.first(numbering.size())));
    }
    stop_if_interrupted(numbering.ranks());
    for (const Vector& result : transform(block)) numbering.gather(result, results);
  }
  return results;
}

Array gather_draws(const Numbering& numbering, int count, std::uint64_t key,
                   const std::function<std::vector<Vector>(std::span<const std::uint64_t>)>& draw) {
  if (count < 0) throw InputError(fmt::format("the count of samples is {}, but it must not be negative", count));
  Array draws{{static_cast<std::size_t>(count), numbering.size()}, {}};
  draws.values.reserve(count * numbering.size());
  for (int next = 0; next < count;) {
    std::vector<std::uint64_t> keys;
    while (next < count && keys.size() < vectors_at_a_time) keys.push_back(random_key(key, next++));
    stop_if_interrupted(numbering.ranks());
    for (const Vector& drawn : draw(keys)) numbering.gather(drawn, draws.values);
  }
  return draws;
}

}  // namespace infem::api
