#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/communicator.hpp"
#include "study/output/vtu.hpp"

namespace infem {

/// A time series for ParaView: states/NAME.pvd, which lists a file for each frame and rank in states/NAME. Every method
/// is collective, and throws on every rank.
class StateSeries {
 public:
  static constexpr const char* folder = "states";

  /// `results` is the folder of the run.
  StateSeries(std::filesystem::path results, std::string name, Communicator communicator);

  void add_frame(double time, const VtuPiece& piece);
  /// Returns its name in the folder of the run.
  std::string write_index() const;

  /// The files of all series in `results`; an index comes before its frames.
  static std::vector<std::filesystem::path> files_in(const std::filesystem::path& results);
  /// Those of the frames, then the one that holds them.
  static std::vector<std::filesystem::path> folders_in(const std::filesystem::path& results);

 private:
  [[nodiscard]] std::string frame_name(std::size_t frame, int rank) const;

  std::filesystem::path results_;
  std::string name_;
  Communicator communicator_;
  std::vector<double> times_;
};

}  // namespace infem
