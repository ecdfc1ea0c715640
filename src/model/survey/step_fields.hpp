#pragma once

#include <map>
#include <span>
#include <vector>

#include "model/survey/survey.hpp"

namespace infem {

/// What forms read in one step, for each column of a block. It keeps what it binds alive.
class StepFields {
 public:
  /// With the `parameters`, which it borrows, the time, and the constants of each column's experiment.
  StepFields(const Survey& survey, const FieldValues& parameters, std::span<const int> experiments, int step);

  /// As the earlier states, or an `alias` of them.
  void bind_before(std::size_t column, const Levels& levels, const Alias& alias = {});
  /// As the state, likewise.
  void bind_after(std::size_t column, const Levels& levels, const Alias& alias = {}) {
    bind(column, levels[0], 0, alias);
  }

  std::vector<FieldValues> ats;

 private:
  /// Columns share equal values, so kernels read them once.
  void set(std::size_t column, const std::string& name, double value);
  void bind(std::size_t column, const std::shared_ptr<const Vector>& state, int level, const Alias& alias);

  const Survey& survey_;
  std::map<std::pair<std::string, double>, Vector> constants_;
  std::map<std::shared_ptr<const Vector>, Carriers> carriers_;
};

}  // namespace infem
