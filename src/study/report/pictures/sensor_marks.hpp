#pragma once

#include <vector>

#include "study/input/problem_file.hpp"
#include "study/report/draw/chart.hpp"
#include "study/report/pictures/view.hpp"

namespace infem::report {

/// The sensors and probes as one frame shows them: each place once, and never so many that they hide the field.
class SensorMarks {
 public:
  SensorMarks(const ProblemFile& file, const Frame& frame);

  void draw_on_map(Chart& chart) const;
  /// At the height `foot`.
  void draw_on_profile(Chart& chart, double foot) const;
  /// What the marks of some frames mean.
  static Html key(const std::vector<SensorMarks>& frames);

 private:
  std::vector<Pair> near_, far_;  // from a slice
  std::vector<Pair> line_ends_, probes_;
  bool is_thinned_ = false;
};

}  // namespace infem::report
