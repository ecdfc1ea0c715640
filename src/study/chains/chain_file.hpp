#pragma once

#include <filesystem>
#include <vector>

#include "study/chains/draw_log.hpp"
#include "study/chains/mcmc_summary.hpp"
#include "study/store/hdf5.hpp"

namespace infem {

/// The draws by variable, as netCDF-4 with the groups and dimensions that ArviZ expects. It makes no MPI call.
class ChainFile {
 public:
  /// The name of the variable that has all unknowns.
  static constexpr const char* whole_parameter = "parameter";

  /// Writes beside `path`. Of the summary it takes the options and the names. Columns beyond its traces are the
  /// unknowns, which it writes if `with_unknowns`.
  ChainFile(const std::filesystem::path& path, const DrawLog& log, const McmcSummary& summary, bool with_unknowns);

  /// Of one of the summary's traces, until `commit`.
  [[nodiscard]] TraceSource trace(std::size_t number) const;
  void commit() { file_.commit(); }

 private:
  hdf5::NewFile file_;
  int chains_;
  std::int64_t draws_;
  std::vector<hdf5::Dataset> columns_;
};

}  // namespace infem
