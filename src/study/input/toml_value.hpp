#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "form/parser.hpp"
#include "infem/value.hpp"

namespace infem {

using api::Array;

/// A TOML value that knows where it was written. With it only one source file needs the parser's heavy header. A
/// program can also put functions and arrays in it.
struct TomlValue {
  enum class Type : std::uint8_t { table, list, text, integer, real, boolean, date, function, node_function };
  static constexpr int max_nesting = 32;

  Type type = Type::table;
  std::string place;                ///< "file:line", "file" or "--set key=value"
  std::string key;                  ///< in the table that holds it
  std::vector<TomlValue> children;  ///< of a list or a table, in the order of the file
  std::string text;
  std::int64_t integer = 0;
  double real = 0;
  bool boolean = false;
  std::filesystem::path folder;  ///< from which a text starts, if it is a path

  struct Program {
    form::TracedFunction function{};
    api::NodeFunction node_function{};
    std::shared_ptr<const Array> array{};  ///< of a list, which has no children if it is large
  };
  std::shared_ptr<const Program> program;
};

/// Throws InputError.
TomlValue read_toml_file(const std::filesystem::path& path);

/// Empty unless `text` is exactly one TOML value. Throws InputError if it is nested too deeply.
std::optional<TomlValue> parse_toml_value(std::string_view text, const std::string& place);

}  // namespace infem
