#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "model/given/grid.hpp"
#include "study/input/observations.hpp"

namespace infem {

/// Reads an ESRI ASCII raster, or a CSV file with the columns x, y, perhaps z, and value, in any order of rows.
/// Throws InputError.
Grid read_grid(const std::filesystem::path& path, int dimension, const ColumnTitles& titles,
               std::vector<std::string>& notes);

}  // namespace infem
