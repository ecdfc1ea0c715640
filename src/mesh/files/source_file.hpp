#pragma once

#include <string>
#include <string_view>

namespace infem::mesh_files {

/// A whole file in memory.
struct SourceFile {
  std::string path;
  std::string bytes;

  // These throw InputError.
  [[noreturn]] void fail(std::string_view message) const;
  [[noreturn]] void fail_at_line(std::size_t offset, std::string_view message) const;
  [[noreturn]] void fail_at_byte(std::size_t offset, std::string_view message) const;
};

/// The bytes as they are on disk.
[[nodiscard]] SourceFile load_bytes(const std::string& path);
/// Undoes gzip and drops a byte-order mark.
[[nodiscard]] SourceFile unwrapped(SourceFile file);
[[nodiscard]] inline SourceFile load_source(const std::string& path) { return unwrapped(load_bytes(path)); }

/// Text as it is if it is valid UTF-8, and read as Latin-1 if not.
[[nodiscard]] std::string to_utf8(std::string_view text);
/// The start of some text from a file, quoted and safe to print.
[[nodiscard]] std::string excerpt(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] std::string_view trimmed(std::string_view text);

inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

}  // namespace infem::mesh_files
