#include "study/output/result_folder.hpp"

#include <dirent.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <utility>
#include <vector>

#include "infem/errors.hpp"
#include "study/output/atomic_file.hpp"
#include "study/output/state_series.hpp"

namespace infem {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view piece_prefix = "rank_";
constexpr std::string_view piece_suffix = ".vtu";

bool is_piece_name(std::string_view name) {
  if (!name.starts_with(piece_prefix) || !name.ends_with(piece_suffix)) return false;
  name.remove_prefix(piece_prefix.size());
  name.remove_suffix(piece_suffix.size());
  return !name.empty() && name.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string start_of(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return {};
  std::string start(1 << 16, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start;
}

bool is_ours(const fs::path& file) {
  const std::string start = start_of(file);
  return start.find(format_key) != std::string::npos || start.find(version_key) != std::string::npos;
}

template <class Predicate>
void list_matches(const fs::path& folder, Predicate matches, std::vector<fs::path>& paths) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (matches(entry.path().filename().string())) paths.push_back(entry.path());
  }
}

/// Whatever has the name of a result; each file comes before those that it refers to.
std::vector<fs::path> at_result_names(const fs::path& folder) {
  std::vector<fs::path> paths;
  for (const char* name : {result_name::summary, result_name::report, result_name::fields, result_name::sensor_fit,
                           result_name::synthetic_data, result_name::grid, result_name::chains}) {
    std::error_code ignored;
    if (fs::exists(folder / name, ignored)) paths.push_back(folder / name);
  }
  list_matches(folder / result_name::pieces, is_piece_name, paths);
  for (const char* table : {result_name::sensor_fit, result_name::synthetic_data}) {
    list_matches(folder / fs::path(table).stem(), [](std::string_view name) { return name.ends_with(".csv"); }, paths);
  }
  std::ranges::move(StateSeries::files_in(folder), std::back_inserter(paths));
  return paths;
}

[[noreturn]] void refuse_to_replace(const fs::path& path) {
  throw InputError(fmt::format(
      "{} has the name of a result but was not written by infem; move it, or choose another folder for the results",
      path.string()));
}

/// Where the file system has no locks, the folder is simply not locked.
std::shared_ptr<void> lock_folder(const fs::path& folder) {
  DIR* handle = opendir(folder.c_str());
  if (handle == nullptr) throw_write_error(folder, errno);
  std::shared_ptr<DIR> lock(handle, closedir);
  if (flock(dirfd(handle), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(fmt::format("another run is writing to {}; wait for it, or choose another folder for the results",
                                 folder.string()));
  }
  return lock;
}

void require_writable(const fs::path& folder) { const AtomicFile never_committed(folder / result_name::summary); }

}  // namespace

std::string result_name::piece(int rank) { return fmt::format("{}/{}{}{}", pieces, piece_prefix, rank, piece_suffix); }

std::string result_name::of_set(const char* table, const std::string& set) {
  return set.empty() ? table : fmt::format("{}/{}.csv", fs::path(table).stem().string(), set);
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw_write_error(folder, error.value());
}

ResultFolder::ResultFolder(fs::path path) : path_(std::move(path)) {
  make_folder(path_);
  lock_ = lock_folder(path_);
  require_writable(path_);
  const fs::path pieces = path_ / result_name::pieces;
  if (std::error_code ignored; fs::exists(pieces, ignored)) {
    if (!fs::is_directory(pieces, ignored)) refuse_to_replace(pieces);
    require_writable(pieces);
  }
  for (const fs::path& file : at_result_names(path_)) {
    if (!is_ours(file)) refuse_to_replace(file);
  }
}

bool ResultFolder::holds_results() const {
  std::vector<fs::path> files = at_result_names(path_);
  if (start_of(path_ / result_name::summary).find(R"("status": "failed")") != std::string::npos) {
    for (const char* name : {result_name::summary, result_name::report}) std::erase(files, path_ / name);
  }
  return !files.empty();
}

void ResultFolder::remove_results(const std::vector<fs::path>& inputs) const {
  std::vector<fs::path> files = at_result_names(path_);
  std::error_code error;
  std::erase_if(files, [&](const fs::path& file) {
    return !is_ours(file) ||
           std::ranges::any_of(inputs, [&](const fs::path& input) { return fs::equivalent(file, input, error); });
  });
  const auto is_partial = [](std::string_view name) { return name.ends_with(AtomicFile::partial_suffix); };
  list_matches(path_, is_partial, files);
  for (const char* name : {result_name::pieces, result_name::sensor_fit, result_name::synthetic_data}) {
    list_matches(path_ / fs::path(name).stem(), is_partial, files);
  }
  const std::vector<fs::path> of_series = StateSeries::folders_in(path_);
  for (const fs::path& folder : of_series) list_matches(folder, is_partial, files);
  for (const fs::path& file : files) {
    fs::remove(file, error);
    if (error) throw_write_error(file, error.value());
  }
  for (const fs::path& folder : of_series) fs::remove(folder, error);  // if it is empty
}

}  // namespace infem
