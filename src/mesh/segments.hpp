#pragma once

#include <array>
#include <span>
#include <vector>

#include "mesh/mesh.hpp"

namespace infem {

using Segment = std::array<Point, 2>;

/// For each segment the fractions of its length at which it passes from one cell to the next, ascending from 0 to 1.
/// A face that is not flat counts as its mean plane. Every rank passes the same segments. Collective.
std::vector<std::vector<double>> cell_crossings(const Mesh& mesh, std::span<const Segment> segments);

}  // namespace infem
