#include "study/input/csv/header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "infem/errors.hpp"
#include "study/input/csv/records.hpp"
#include "study/input/text_file.hpp"

namespace infem::csv {
namespace {

constexpr std::size_t max_header_line = 1000;
constexpr std::size_t max_header_offset = std::size_t{1} << 20U;

struct Candidate {
  Header header;
  std::vector<std::string> missing;
  bool is_comment = false;  ///< NumPy and others write the header as a comment
};

/// The separator named by a first line "sep=;", as Excel reads and writes it.
std::optional<char> declared_separator(std::string_view text) {
  std::string line = lower_case(first_line(text));
  std::erase(line, '"');
  if (line.size() < 5 || !line.starts_with("sep=")) return std::nullopt;
  return line[4];
}

/// Splitting at blanks parts "x [m]".
void rejoin_units(std::vector<std::string>& titles) {
  std::vector<std::string> joined;
  bool is_open = false;
  for (std::string& title : titles) {
    const bool is_unit = !joined.empty() && (is_open || title.starts_with('(') || title.starts_with('['));
    is_open =
        (is_open || title.find_first_of("([") != std::string::npos) && !title.ends_with(')') && !title.ends_with(']');
    if (is_unit) {
      joined.back() += " " + title;
    } else {
      joined.push_back(std::move(title));
    }
  }
  titles = std::move(joined);
}

/// The line at `offset` as a header, with the separator that gives the most of `required`.
Candidate read_candidate(std::string_view text, std::size_t offset, std::string_view allowed_separators,
                         const std::vector<std::string>& required) {
  const auto comment = after_comment_mark(text.substr(offset));
  const std::string_view start = comment.value_or(text.substr(offset));
  Candidate best{{}, required, comment.has_value()};
  for (const char separator : allowed_separators) {
    Record record = split_record(start, separator);
    if (record.fault != Record::Fault::none) continue;
    if (separator == ' ') rejoin_units(record.cells);
    std::vector<std::string> missing = required;
    for (const std::string& title : record.cells) {
      std::erase_if(missing, [key = column_key(title)](const std::string& name) { return column_key(name) == key; });
    }
    if (missing.size() >= best.missing.size()) continue;
    best.header = {std::move(record.cells), separator, 0, offset, text.size() - start.size() + record.length};
    best.missing = std::move(missing);
  }
  return best;
}

/// Of equals the later wins, since a title above the header may happen to hold its words.
bool is_better(const Candidate& later, const Candidate& earlier) {
  if (later.missing.size() != earlier.missing.size()) return later.missing.size() < earlier.missing.size();
  return !later.is_comment || earlier.is_comment;
}

[[noreturn]] void fail_without_header(std::string_view text, const Candidate& best,
                                      const std::vector<std::string>& required, const std::string& file) {
  const std::string needed = fmt::to_string(fmt::join(required, ", "));
  if (trimmed(text).empty())
    throw InputError(fmt::format("{}: the file is empty; it needs the columns {}", file, needed));
  if (best.missing.size() == required.size()) {
    throw InputError(
        fmt::format("{}:1: found no header in the first {} lines; the file starts with {}, and needs a row that names "
                    "the columns {}",
                    file, max_header_line, excerpt(first_line(trimmed(text))), needed));
  }
  throw InputError(fmt::format("{}:{}: the header {} has no column {}; this problem needs the columns {}", file,
                               best.header.line, excerpt(first_line(text.substr(best.header.begin))),
                               fmt::join(best.missing, " or "), needed));
}

}  // namespace

Header find_header(std::string_view text, const std::vector<std::string>& required, const std::string& file) {
  text = text.substr(0, max_header_offset);
  // A program that saves the file again can change the separator and keep the line that names it.
  std::string allowed_separators(separators);
  if (const auto declared = declared_separator(text)) allowed_separators.insert(0, 1, *declared);

  Candidate best{{}, required, true};
  std::size_t offset = 0;
  for (std::size_t line = 1; line <= max_header_line && offset < text.size(); ++line) {
    const std::string_view source = first_line(text.substr(offset));
    Candidate candidate = read_candidate(text, offset, allowed_separators, required);
    const bool is_data = !candidate.is_comment && holds_numbers(source, 2, allowed_separators);
    if (is_data && best.missing.empty() && !candidate.missing.empty()) break;
    candidate.header.line = line;
    if (is_better(candidate, best)) best = std::move(candidate);
    offset += source.size() + 1;
  }
  if (!best.missing.empty()) fail_without_header(text, best, required, file);
  return std::move(best.header);
}

std::string_view without_unit(std::string_view title) {
  if (!title.ends_with(')') && !title.ends_with(']')) return title;
  return trimmed(title.substr(0, title.find_first_of("([")));
}

std::string column_key(std::string_view title) {
  std::string key = lower_case(without_unit(title));
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return key;
}

}  // namespace infem::csv
