#pragma once

#include <vector>

#include "study/input/problem_file.hpp"
#include "study/input/settings.hpp"

namespace infem {

/// The crossings of a grid that lie on the mesh, as sensors. Those of a map of a 3D mesh lie on its surface.
class Pixels {
 public:
  /// From the keys `grid` or `axes`, and `on`, of a set whose sensors read so many `components`. Throws InputError.
  Pixels(const SettingsTable& table, int components, ProblemFile& problem);

  [[nodiscard]] const PointSet& places() const { return places_; }
  /// [sensor][component], if the grid is a file.
  [[nodiscard]] const std::vector<double>& file_values() const { return file_values_; }
  /// From an array [experiment][x][y][z][time][component], in which axes of length 1 may be left out, to
  /// [experiment][sensor][time][component].
  [[nodiscard]] std::vector<double> select(const Setting& array, std::size_t experiments, std::size_t times) const;

 private:
  /// Returns [x][y][z][component].
  std::vector<double> read_files(const SettingsTable& table, ProblemFile& problem);
  [[nodiscard]] std::vector<std::optional<Point>> locate(const SettingsTable& table, const Setting& source,
                                                         ProblemFile& problem) const;

  std::size_t components_;
  std::vector<std::vector<double>> lines_;  // along each axis, in the order given
  std::vector<std::size_t> kept_;           // of each sensor, its place among all crossings
  PointSet places_;
  std::vector<double> file_values_;
};

}  // namespace infem
