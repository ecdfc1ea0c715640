#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/communicator.hpp"
#include "study/output/result_folder.hpp"
#include "study/output/sensor_tables.hpp"
#include "study/output/vtu.hpp"
#include "study/report/run_report.hpp"
#include "study/summary.hpp"

namespace infem {

/// The files of one run. Each rank writes its piece of the fields, and rank 0 all else. Every method that writes is
/// collective, unless it says otherwise, and throws on every rank.
class ResultFiles {
 public:
  /// Checks the folder but leaves earlier results in it. It borrows `file`, whose inputs are never removed.
  ResultFiles(std::filesystem::path folder, const ProblemFile& file, Communicator communicator);

  /// True only on rank 0, and not collective.
  [[nodiscard]] bool holds_earlier_results() const { return folder_ && folder_->holds_results(); }
  /// Only the first call does.
  void remove_earlier_results();
  /// Comes before any field or table, and removes earlier results too.
  void start(const PlotMesh& mesh);
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool has_written() const { return has_written_; }
  /// The names to open, beside the summary.
  [[nodiscard]] const std::vector<std::string>& written() const { return written_; }

  [[nodiscard]] RunReport& report() { return report_; }

  // Not collective.
  void add_field(const std::string& name, const PlotValues& values);
  void add_grid_column(Quantity column);
  void list_as_written(const std::string& name);
  /// Writes all fields, if there are new ones.
  void write_fields();
  /// A table for each set of data. `name` is that of the only set's.
  void write_sensor_tables(const char* name, const std::vector<Quantity>& quantities);
  /// And the report.
  void write_summary(const Summary& summary);
  /// For a run that is ending with an error, which a failure here must not hide. Not collective.
  void try_to_write_summary(const Summary& summary) noexcept;

 private:
  void on_rank_zero(const std::function<void()>& work) const;
  void write_listed(const std::string& name, const std::function<std::string()>& text);

  std::filesystem::path path_;
  const ProblemFile& file_;
  Communicator communicator_;
  std::optional<ResultFolder> folder_;  // on rank 0
  std::optional<VtuPiece> piece_;
  RunReport report_{file_};
  std::vector<Quantity> grid_columns_;  // on rank 0
  bool is_cleared_ = false, has_written_ = false;
  bool has_new_fields_ = false;
  std::vector<std::string> written_ = {result_name::report};
};

/// The host memory that plotting so many scalar fields takes, over all ranks.
double plot_memory_bytes(const ProblemFile& file, int fields);

}  // namespace infem
