#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace infem {

/// Writes beside `path` and replaces it only in `commit`, so that a reader sees the old file or the whole new one.
/// Throws ResourceError when the disk is full, and InputError for any other failure.
class AtomicFile {
 public:
  /// Ends the name of a file that is being written.
  static constexpr std::string_view partial_suffix = ".infem-partial";

  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  /// Discards what was not committed.
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  std::filesystem::path path_, partial_path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
};

void write_atomically(const std::filesystem::path& path, std::string_view bytes);

/// Throws the error of an AtomicFile for the errno value `error`.
[[noreturn]] void throw_write_error(const std::filesystem::path& path, int error);

}  // namespace infem
