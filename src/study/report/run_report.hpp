#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/plots.hpp"
#include "study/output/sensor_tables.hpp"
#include "study/summary.hpp"

namespace infem {

/// What report.html shows, collected as a run writes its results. Rank 0 keeps all of it, and its size depends on
/// neither the mesh nor the readings.
class RunReport {
 public:
  /// It borrows `file`.
  explicit RunReport(const ProblemFile& file);
  ~RunReport();

  void describe(const TomlValue& document);
  /// Takes pictures of the array that the result files call `field` followed by `suffix`. Collective.
  void add_field(const Plotter& plotter, const std::string& field, const std::string& suffix, const PlotValues& values);
  /// The columns of the table of the sensors' fit. For rank 0.
  void add_fit(const std::vector<Quantity>& columns);

  /// For rank 0. It makes no MPI call, so a run that has failed can still write it.
  [[nodiscard]] std::string page(const Summary& summary);

 private:
  struct Content;
  std::unique_ptr<Content> content_;
};

}  // namespace infem
