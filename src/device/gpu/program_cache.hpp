#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace infem {

/// Compiled programs on disk, which any number of processes may share. A file appears whole or not at all and holds
/// its format version, its whole key and a checksum. Nothing here fails: a cache that is damaged or cannot be written
/// only costs a compilation.
class ProgramCache {
 public:
  /// Beyond `most_bytes`, the programs that were used least recently go. An empty `folder` keeps nothing.
  explicit ProgramCache(std::filesystem::path folder, std::uintmax_t most_bytes = std::uintmax_t{1} << 30U);
  /// In infem/kernels under XDG_CACHE_HOME, or else under ~/.cache.
  static ProgramCache of_user();

  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view binary) const;

 private:
  [[nodiscard]] std::filesystem::path file_of(std::string_view key) const;
  void prune() const;

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
};

}  // namespace infem
