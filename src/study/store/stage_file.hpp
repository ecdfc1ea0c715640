#pragma once

#include <filesystem>
#include <string>

#include "study/store/fingerprint.hpp"
#include "study/store/hdf5.hpp"

// The file that a stage is stored in: HDF5 behind a header with the format, the length and a checksum. These make no
// MPI call.
namespace infem {

inline constexpr int stored_format = 1;

/// What a stored stage belongs to.
struct StageLabel {
  std::string stage;
  Fingerprint settings{};
  std::string stage_settings{};  ///< as the stage itself puts them
  std::string basis{};           ///< the identities of the stages that it was computed from
};

struct StageFile {
  std::filesystem::path path;
  StageLabel label;
  std::string identity;  ///< of its content

  /// Its part of the `basis` of a later stage.
  [[nodiscard]] std::string as_basis() const { return label.stage + " " + identity + "\n"; }
};

[[nodiscard]] std::filesystem::path stored_folder(const std::filesystem::path& results);
[[nodiscard]] std::filesystem::path stage_path(const std::filesystem::path& results, const std::string& stage);

/// Reads all of it. Throws InputError if it is missing, damaged or of a newer format; `remedy` ends the last two
/// errors.
[[nodiscard]] StageFile check_stage_file(const std::filesystem::path& path, const std::string& remedy);

class NewStageFile {
 public:
  NewStageFile(const std::filesystem::path& path, StageLabel label);
  [[nodiscard]] hdf5::Group root() const { return file_.root(); }
  /// Only this replaces the earlier file.
  StageFile commit();

 private:
  StageFile written_;
  hdf5::NewFile file_;
};

}  // namespace infem
