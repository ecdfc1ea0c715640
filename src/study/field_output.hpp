#pragma once

#include <string>

#include "model/pde_model.hpp"
#include "study/output/result_files.hpp"

namespace infem {

/// Adds fields to the files of a run: ParaView's, the table on the grid and the report. Every method is collective.
class FieldOutput {
 public:
  /// It borrows all three. The first one starts the files.
  FieldOutput(const PdeModel& model, const ProblemFile& file, ResultFiles& files);

  /// Each parameter that varies in space, as NAME followed by `suffix`.
  void add_parameters(const std::string& suffix, const Vector& parameter, bool on_grid = true);
  /// Those, the states and the derived fields.
  void add_solution(const std::string& suffix, const Vector& parameter, const Vector& state);

 private:
  void add(const std::string& field, const std::string& suffix, const FieldValue& value, const HostFields& fields,
           bool on_grid);
  void add_parameters(const std::string& suffix, const HostFields& fields, bool on_grid);

  const PdeModel& model_;
  const ProblemFile& file_;
  ResultFiles& files_;
  Plotter plotter_;
};

}  // namespace infem
