#include "base/files_read.hpp"

#include <algorithm>
#include <utility>

namespace infem {
namespace {

FileDigests*& recorded_files() {
  thread_local FileDigests* digests = nullptr;
  return digests;
}

std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  while (line.ends_with(' ')) line.remove_suffix(1);
  return line;
}

}  // namespace

FileRecorder::FileRecorder(FileDigests& digests) : outer_(std::exchange(recorded_files(), &digests)) {}
FileRecorder::~FileRecorder() { recorded_files() = outer_; }

void note_file_read(const std::filesystem::path& path, std::string_view content) {
  if (FileDigests* files = recorded_files()) (*files)[path.lexically_normal()].insert(digest_of(content));
}

void note_table_read(const std::filesystem::path& path, std::string_view text) {
  FileDigests* files = recorded_files();
  if (files == nullptr) return;
  std::uint64_t digest = digest_of(""), with_comments = digest;
  for (bool has_begun = false; !text.empty();) {
    const std::string_view line = take_line(text);
    if (line.empty()) continue;
    if (line.starts_with('#')) {
      with_comments = digest_of("\n", digest_of(line, with_comments));
      continue;
    }
    const bool may_lack_header =
        line.find_first_of("0123456789") != std::string_view::npos && line.find("value") == std::string_view::npos;
    if (!std::exchange(has_begun, true) && may_lack_header) digest = with_comments;
    digest = digest_of("\n", digest_of(line, digest));
  }
  (*files)[path.lexically_normal()].insert(digest);
}

}  // namespace infem
