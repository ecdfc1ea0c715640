#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "model/description.hpp"

namespace infem {

struct Observations {
  PointSet sensors;                ///< In the order of the file. An origin is "file:line".
  std::vector<double> values;      ///< [sensor][component]
  std::vector<std::string> notes;  ///< What was skipped or assumed.
};

/// Reads a CSV file with the columns x, y, [z,] and value, or value_0, value_1, ... for several components.
/// Throws InputError.
Observations read_observations(const std::filesystem::path& path, int dimension, int components);

}  // namespace infem
