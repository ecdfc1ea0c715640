#pragma once

#include <span>
#include <string>
#include <vector>

#include "study/input/problem_file.hpp"

// CSV with numbers that read back exactly, and an empty cell where there is none.
namespace infem {

/// One column for each component.
struct Quantity {
  std::string name;
  std::vector<double> values;  ///< [row][component]
};

/// In the form that `data.file` takes. The quantities are for all the readings.
std::vector<Quantity> reading_quantities(const Readings& readings);
std::vector<Quantity> fit_quantities(const Readings& readings, const std::vector<double>& predicted);

/// A row for each sensor of a set, in the order of the input.
std::string sensor_csv(const ProblemFile& file, std::size_t set, const std::vector<Quantity>& of_all_readings);

std::string grid_csv(const std::vector<Point>& points, int dimension, const std::vector<Quantity>& quantities);

}  // namespace infem
