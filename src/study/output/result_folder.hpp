#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace infem {

namespace result_name {
inline constexpr const char* summary = "summary.json";
inline constexpr const char* report = "report.html";
inline constexpr const char* fields = "fields.pvtu";
inline constexpr const char* sensor_fit = "sensor_fit.csv";
inline constexpr const char* synthetic_data = "synthetic_data.csv";
inline constexpr const char* grid = "grid.csv";
inline constexpr const char* chains = "chains.nc";
inline constexpr const char* pieces = "fields";
/// Relative to the folder.
std::string piece(int rank);
/// `table` itself for the only set of data; for a named one, a file in the folder of that name.
std::string of_set(const char* table, const std::string& set);
}  // namespace result_name

/// The version of every result file's layout.
inline constexpr int result_format = 1;
/// A file is infem's if it has one of the names above and one of these keys near its start.
inline constexpr const char* format_key = "infem_format";
inline constexpr const char* version_key = "infem_version";

/// One run's hold on a folder of results. It makes no MPI call.
class ResultFolder {
 public:
  /// Makes the folder if need be. Throws InputError if it cannot be written, if another run holds it, or if a file
  /// that is not infem's has the name of a result.
  explicit ResultFolder(std::filesystem::path path);

  /// The mere summary of a failure is no result.
  [[nodiscard]] bool holds_results() const;
  /// Removes infem's files, the summary first, but not the `inputs`: a run may read what an earlier one wrote.
  void remove_results(const std::vector<std::filesystem::path>& inputs) const;

 private:
  std::filesystem::path path_;
  std::shared_ptr<void> lock_;
};

/// Makes `folder` and its parents. Throws as an AtomicFile does.
void make_folder(const std::filesystem::path& folder);

}  // namespace infem
