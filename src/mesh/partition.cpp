#include "mesh/partition.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

namespace infem {
namespace {

int longest_axis(const std::vector<Point>& centres, std::span<const int> cells) {
  int longest = 0;
  double length = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] = std::ranges::minmax(cells, {}, [&](int cell) { return centres[cell][axis]; });
    if (const double extent = centres[high][axis] - centres[low][axis]; extent >= length) {
      longest = axis;
      length = extent;
    }
  }
  return longest;
}

void assign_parts(const std::vector<Point>& centres, std::span<int> cells, int first, int count,
                  std::vector<int>& parts) {
  if (count == 1) {
    for (const int cell : cells) parts[cell] = first;
    return;
  }
  const int axis = longest_axis(centres, cells);
  const int half = count / 2;
  const std::size_t split = cells.size() * half / count;
  std::ranges::nth_element(cells, cells.begin() + static_cast<std::ptrdiff_t>(split), {},
                           [&](int cell) { return std::pair(centres[cell][axis], cell); });
  assign_parts(centres, cells.first(split), first, half, parts);
  assign_parts(centres, cells.subspan(split), first + half, count - half, parts);
}

}  // namespace

std::vector<int> bisect(const std::vector<Point>& centres, int parts) {
  std::vector<int> cells(centres.size());
  std::iota(cells.begin(), cells.end(), 0);
  std::vector<int> result(centres.size());
  assign_parts(centres, cells, 0, parts, result);
  return result;
}

}  // namespace infem
