#pragma once

#include <string>
#include <vector>

#include "infem/value.hpp"
#include "mesh/box.hpp"

namespace infem {

/// [component][node]. Throws InputError, which starts with `origin`, unless the function gives so many finite numbers.
std::vector<double> values_at_nodes(const api::NodeFunction& function, const std::vector<Point>& nodes, int dimension,
                                    int components, const std::string& origin);

}  // namespace infem
