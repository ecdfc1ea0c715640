#pragma once

#include <vector>

#include "study/input/problem_file.hpp"
#include "study/input/settings.hpp"

namespace infem {

/// A field that is observed all over a part of the mesh, as a sensor at each point of a quadrature rule. A noise of
/// noise_std / sqrt(weight) at each makes their misfit the integral of the squared error over 2 noise_std².
struct WholeField {
  PointSet places;
  std::vector<double> weights;
  std::vector<double> values;  ///< [sensor][component], if it is measured
};

/// From the keys `over`, `on` and `value` of a set.
WholeField read_whole_field(const SettingsTable& table, int components, bool is_measured, ProblemFile& problem);

}  // namespace infem
