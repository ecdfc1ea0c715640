#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace infem::csv {

/// In the order in which they are tried. A blank stands for any run of spaces and tabs.
inline constexpr std::string_view separators = "\t;|, ";
inline constexpr std::size_t max_columns = 16384;

/// One row, which a quoted cell can spread over several lines.
struct Record {
  enum class Fault : std::uint8_t { none, open_quote, too_wide };
  std::vector<std::string> cells;  ///< without quotes and outer blanks
  std::size_t length = 0;          ///< of its text, line end included
  Fault fault = Fault::none;
};

/// The record that `text` starts with.
Record split_record(std::string_view text, char separator);

std::string_view first_line(std::string_view text);

/// If `text` starts with #, % or //, what follows. A spreadsheet's error value, such as #N/A, is no comment.
std::optional<std::string_view> after_comment_mark(std::string_view text);

/// Whether `line` has `count` or more numbers when it is split at one of `tried_separators`.
bool holds_numbers(std::string_view line, std::size_t count, std::string_view tried_separators = separators);

}  // namespace infem::csv
