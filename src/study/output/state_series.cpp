#include "study/output/state_series.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "study/output/atomic_file.hpp"
#include "study/output/result_folder.hpp"

namespace infem {

StateSeries::StateSeries(std::filesystem::path results, std::string name, Communicator communicator)
    : results_(std::move(results)), name_(std::move(name)), communicator_(std::move(communicator)) {}

std::string StateSeries::frame_name(std::size_t frame, int rank) const {
  return fmt::format("{}/frame_{}_rank_{}.vtu", name_, frame, rank);
}

void StateSeries::add_frame(double time, const VtuPiece& piece) {
  communicator_.agree_on_errors([&] {
    if (times_.empty()) make_folder(results_ / folder / name_);
    piece.write(results_ / folder / frame_name(times_.size(), communicator_.rank()));
  });
  times_.push_back(time);
}

std::string StateSeries::write_index() const {
  std::string name = fmt::format("{}/{}.pvd", folder, name_);
  communicator_.agree_on_errors([&] {
    if (communicator_.rank() > 0) return;
    std::string text = fmt::format(
        "<?xml version=\"1.0\"?>\n<!-- {} {} -->\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n",
        format_key, result_format);
    for (std::size_t frame = 0; frame < times_.size(); ++frame) {
      for (int rank = 0; rank < communicator_.size(); ++rank) {
        text += fmt::format("<DataSet timestep=\"{}\" part=\"{}\" file=\"{}\"/>\n", times_[frame], rank,
                            frame_name(frame, rank));
      }
    }
    write_atomically(results_ / name, text + "</Collection>\n</VTKFile>\n");
  });
  return name;
}

std::vector<std::filesystem::path> StateSeries::files_in(const std::filesystem::path& results) {
  std::vector<std::filesystem::path> indices, frames;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(results / folder, ignored)) {
    if (entry.path().extension() == ".pvd") indices.push_back(entry.path());
    for (const auto& frame : std::filesystem::directory_iterator(entry.path(), ignored)) {
      if (frame.path().filename().string().starts_with("frame_") && frame.path().extension() == ".vtu")
        frames.push_back(frame.path());
    }
  }
  std::ranges::move(frames, std::back_inserter(indices));
  return indices;
}

std::vector<std::filesystem::path> StateSeries::folders_in(const std::filesystem::path& results) {
  std::vector<std::filesystem::path> found;
  std::error_code ignored;
  const auto add = [&](const std::filesystem::path& path) {
    if (std::filesystem::is_directory(std::filesystem::symlink_status(path, ignored))) found.push_back(path);
  };
  for (const auto& entry : std::filesystem::directory_iterator(results / folder, ignored)) add(entry.path());
  add(results / folder);
  return found;
}

}  // namespace infem
