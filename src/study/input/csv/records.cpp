#include "study/input/csv/records.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "study/input/csv/numbers.hpp"
#include "study/input/text_file.hpp"

namespace infem::csv {
namespace {

/// Of the kinds that only decorate a cell, and do not shield a separator.
std::string_view without_other_quotes(std::string_view cell) {
  using Pair = std::pair<std::string_view, std::string_view>;
  for (const auto& [open, close] : {Pair{"'", "'"}, Pair{"“", "”"}, Pair{"=\"", "\""}}) {
    if (cell.size() >= open.size() + close.size() && cell.starts_with(open) && cell.ends_with(close)) {
      return trimmed(cell.substr(open.size(), cell.size() - open.size() - close.size()));
    }
  }
  return cell;
}

class Splitter {
 public:
  Splitter(std::string_view text, char separator) : text_(text), separator_(separator) {}

  Record split() {
    Record record;
    do {
      skip_blanks();
      if (separator_ == ' ' && at_line_end()) break;
      std::string cell;
      if (!at_line_end() && text_[at_] == '"' && !read_quoted(cell)) record.fault = Record::Fault::open_quote;
      const std::size_t start = at_;
      while (!at_line_end() && !at_separator()) ++at_;
      cell += text_.substr(start, at_ - start);
      record.cells.emplace_back(without_other_quotes(trimmed(cell)));
      if (record.cells.size() > max_columns) record.fault = Record::Fault::too_wide;
    } while (record.fault == Record::Fault::none && pass_separator());
    record.length = std::min(at_ + 1, text_.size());
    return record;
  }

 private:
  [[nodiscard]] bool at_line_end() const { return at_ == text_.size() || text_[at_] == '\n'; }
  [[nodiscard]] bool at_separator() const {
    return text_[at_] == separator_ || (separator_ == ' ' && text_[at_] == '\t');
  }
  bool pass_separator() {
    if (at_line_end()) return false;
    ++at_;
    return true;
  }
  void skip_blanks() {
    while (!at_line_end() && (text_[at_] == ' ' || (text_[at_] == '\t' && separator_ != '\t'))) ++at_;
  }

  /// False if the quote is never closed.
  bool read_quoted(std::string& cell) {
    do {
      const std::size_t close = text_.find('"', at_ + 1);
      if (close == std::string_view::npos) return false;
      cell += text_.substr(at_ + 1, close - at_);  // with the quote, which stays if it is doubled
      at_ = close + 1;
    } while (at_ < text_.size() && text_[at_] == '"');
    cell.pop_back();
    return true;
  }

  std::string_view text_;
  char separator_;
  std::size_t at_ = 0;
};

}  // namespace

Record split_record(std::string_view text, char separator) { return Splitter(text, separator).split(); }

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

std::optional<std::string_view> after_comment_mark(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  constexpr std::array<std::string_view, 8> error_values = {"#N/A",  "#NV",    "#DIV/0!", "#VALUE!",
                                                            "#NUM!", "#NAME?", "#REF!",   "#NULL!"};
  if (std::ranges::any_of(error_values, [&](std::string_view error) { return text.starts_with(error); })) {
    return std::nullopt;
  }
  if (!text.starts_with('#') && !text.starts_with('%') && !text.starts_with("//")) return std::nullopt;
  return text.substr(std::min(text.find_first_not_of(text.front()), text.size()));
}

bool holds_numbers(std::string_view line, std::size_t count, std::string_view tried_separators) {
  const auto is_number = [](std::string_view cell) {
    const NumberMeanings meanings = parse_number(cell);
    return meanings.with_decimal_point || meanings.with_decimal_comma;
  };
  return std::ranges::any_of(tried_separators, [&](char separator) {
    return std::cmp_greater_equal(std::ranges::count_if(split_record(line, separator).cells, is_number), count);
  });
}

}  // namespace infem::csv
