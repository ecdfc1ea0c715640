#pragma once

#include <vector>

#include "mesh/box.hpp"

namespace infem {

/// The part of each cell, by recursive bisection of the `centres` across their longest extent. The sizes of the parts
/// differ by at most one cell for each level of bisection, and none is empty if there are enough cells.
std::vector<int> bisect(const std::vector<Point>& centres, int parts);

}  // namespace infem
