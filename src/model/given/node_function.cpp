#include "model/given/node_function.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "infem/errors.hpp"
#include "model/given/cell_function.hpp"

namespace infem {

std::vector<double> values_at_nodes(const api::NodeFunction& function, const std::vector<Point>& nodes, int dimension,
                                    int components, const std::string& origin) {
  if (nodes.empty()) return {};
  api::Array points{{nodes.size(), static_cast<std::size_t>(dimension)}, {}};
  for (const Point& node : nodes) points.values.insert(points.values.end(), node.begin(), node.begin() + dimension);
  const api::Array given = function.values(points);
  if (given.values.size() != nodes.size() * components || given.shape.empty() || given.shape.front() != nodes.size()) {
    throw InputError(fmt::format("{}: for {} points the function must give {} numbers, but it gave {}", origin,
                                 nodes.size(),
                                 components == 1 ? "as many" : fmt::format("{} by {}", nodes.size(), components),
                                 given.shape.empty() ? "one" : fmt::to_string(fmt::join(given.shape, " by "))));
  }
  std::vector<double> values(given.values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i % components * nodes.size() + i / components] = given.values[i];
    if (std::isfinite(given.values[i])) continue;
    throw InputError(fmt::format("{}: the function is {} at {}, but it must be finite", origin, given.values[i],
                                 format_point(nodes[i / components], dimension)));
  }
  return values;
}

}  // namespace infem
