#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace infem {

/// A TOML value that knows where it was written. With it only one source file needs the parser's heavy header.
struct TomlValue {
  enum class Type : std::uint8_t { table, list, text, integer, real, boolean, date };
  static constexpr int max_nesting = 32;

  Type type = Type::table;
  std::string place;                ///< "file:line", "file" or "--set key=value"
  std::string key;                  ///< in the table that holds it
  std::vector<TomlValue> children;  ///< of a list or a table, in the order of the file
  std::string text;
  std::int64_t integer = 0;
  double real = 0;
  bool boolean = false;
};

/// Throws InputError.
TomlValue read_toml_file(const std::filesystem::path& path);

/// Empty unless `text` is exactly one TOML value. Throws InputError if it is nested too deeply.
std::optional<TomlValue> parse_toml_value(std::string_view text, const std::string& place);

}  // namespace infem
