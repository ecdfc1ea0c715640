#pragma once

#include <vector>

#include "model/given/grid.hpp"
#include "study/input/settings.hpp"

namespace infem {

/// A grid for each component. `axes` lists the coordinates along x, y and perhaps z, each ascending or descending, and
/// `values` is [x][y][z][component], where the last two may be left out. Throws InputError.
std::vector<Grid> read_grid_arrays(const Setting& axes, const Setting& values, int dimension);

/// Such `axes` alone, in the order given.
std::vector<std::vector<double>> read_grid_lines(const Setting& axes, int dimension);

}  // namespace infem
