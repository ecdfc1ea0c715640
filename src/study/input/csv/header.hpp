#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace infem::csv {

struct Header {
  std::vector<std::string> titles;  ///< as written, those left empty included
  char separator = ',';
  std::size_t line = 0;
  std::size_t begin = 0, end = 0;  ///< its offsets in the text
};

/// Finds the row that names all of `required`, below any titles and comments, and with it the separator. Throws
/// InputError, which starts with `file`, if there is none.
Header find_header(std::string_view text, const std::vector<std::string>& required, const std::string& file);

/// "Head" of "Head (m)" or "Head [m]".
std::string_view without_unit(std::string_view title);

/// What is compared of a title: not its letter case, unit, blanks, hyphens or underscores.
std::string column_key(std::string_view title);

}  // namespace infem::csv
