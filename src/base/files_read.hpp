#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string_view>

// What the files held when a problem was read from them, for its fingerprint.
namespace infem {

/// The 64-bit FNV-1a hash, of `bytes` after those that gave `earlier`. Stored files hold it, so it must never change.
constexpr std::uint64_t digest_of(std::string_view bytes, std::uint64_t earlier = 0xcbf29ce484222325) {
  for (const char byte : bytes) earlier = (earlier ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return earlier;
}

/// By normalised path; a file may be read in several parts.
using FileDigests = std::map<std::filesystem::path, std::set<std::uint64_t>>;

/// While one lives, it takes down what this thread notes.
class FileRecorder {
 public:
  explicit FileRecorder(FileDigests& digests);
  FileRecorder(const FileRecorder&) = delete;
  FileRecorder& operator=(const FileRecorder&) = delete;
  ~FileRecorder();

 private:
  FileDigests* outer_;
};

void note_file_read(const std::filesystem::path& path, std::string_view content);
/// For a table of numbers. Blank lines and lines of `#` comments do not count, unless one may name the columns.
void note_table_read(const std::filesystem::path& path, std::string_view text);

}  // namespace infem
