#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/description.hpp"
#include "study/input/occasions.hpp"

namespace infem {

/// From infem's name for a column to its title in a file.
using ColumnTitles = std::map<std::string, std::string>;

std::string title_of(const std::string& column, const ColumnTitles& titles);
/// From the key `columns`. If `known` is empty it takes any key. A list stands for KEY_0, KEY_1 and so on.
ColumnTitles read_column_titles(const std::optional<Setting>& columns, const Names& known);

struct TableLayout {
  ColumnTitles titles{};
  bool has_ends = false;                            ///< some of x_end, y_end and z_end; the others are as at the start
  std::vector<std::string> constants{};             ///< further columns that need a number in every row
  bool has_times = false, has_experiments = false;  ///< whether it may have the columns t and experiment
};

struct SensorRows {
  PointSet sensors;  ///< In the order of the file. An origin is "file:line".
  std::vector<Point> ends;
  std::vector<std::string> labels;  ///< from the column `name`, if there is one
  std::vector<double> values;       ///< [sensor][component]; NaN where a component is missing
  std::vector<double> noise_std;    ///< likewise; empty if there is no such column
  PointValues constants;
  OccasionColumns occasions;
  std::int64_t skipped = 0;        ///< empty readings
  std::vector<std::string> notes;  ///< What was skipped or assumed.
};

/// Reads a CSV file with the columns x, y, [z,] and value, or value_0, value_1, ... for several components, or none for
/// no component. Throws InputError.
SensorRows read_observations(const std::filesystem::path& path, int dimension, int components,
                             const TableLayout& layout = {});

}  // namespace infem
