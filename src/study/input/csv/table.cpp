#include "study/input/csv/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "infem/errors.hpp"
#include "study/input/csv/numbers.hpp"
#include "study/input/csv/records.hpp"
#include "study/input/text_file.hpp"

namespace infem::csv {
namespace {

using Cells = std::vector<std::string>;

/// The number of cells without the empty ones at the end.
std::size_t filled_width(const Cells& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

bool names_summary(std::string_view cell) {
  constexpr std::array<std::string_view, 7> words = {"total", "totals",  "grand total", "subtotal",
                                                     "sum",   "average", "mean"};
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return std::ranges::find(words, lower_case(cell)) != words.end();
}

/// Skipped rows of one kind, for a note.
struct Tally {
  std::size_t first_line = 0, count = 0;
  void add(std::size_t line) {
    if (count++ == 0) first_line = line;
  }
};

}  // namespace

/// Sorts the rows into data and the rest, for one separator.
class Table::RowReader {
 public:
  explicit RowReader(const Table& table)
      : table_(table),
        separator_(table.separator()),
        width_(filled_width(table.titles())),
        has_number_(width_),
        has_text_(width_) {}

  Rows read(std::string_view text) && {
    check_above_header(text.substr(0, table_.header_.begin));
    line_ = 1 + count_lines(text.substr(0, table_.header_.end));
    text.remove_prefix(table_.header_.end);
    while (!text.empty()) {
      const std::size_t length = after_comment_mark(text) ? skip_comment(text) : read_record(text);
      line_ += count_lines(text.substr(0, length));
      text.remove_prefix(length);
    }
    check_short_rows();
    note(above_, "above the header");
    note(labels_, "of text or totals");
    note(commented_, "of data behind a comment mark");
    return std::move(rows_);
  }

 private:
  static std::size_t count_lines(std::string_view text) {
    return static_cast<std::size_t>(std::ranges::count(text, '\n'));
  }

  [[noreturn]] void fail(std::size_t line, std::string_view message) const {
    throw InputError(fmt::format("{}: {}", table_.place(line), message));
  }

  [[noreturn]] void fail_ragged(std::size_t line, std::size_t cells) const {
    std::string_view advice = "give it a cell for each column";
    if (separator_ == ' ') advice = "write NA for an empty cell, and put text with blanks in quotes";
    if (separator_ == ',' && cells > width_) {
      advice = "if it has decimal commas or text with a comma, save the file with semicolons between the cells";
    }
    fail(line, fmt::format("this row has {} {}, but the header in line {} has {}; {}", cells,
                           cells == 1 ? "cell" : "cells", table_.header_.line, width_, advice));
  }

  void note(const Tally& tally, std::string_view kind) {
    if (tally.count == 0) return;
    rows_.notes.push_back(fmt::format("{}: skipped {} {}", table_.place(tally.first_line),
                                      tally.count == 1 ? "a row" : fmt::format("{} rows", tally.count), kind));
  }

  /// Whether the cells have the header's shape, with numbers where they are required.
  [[nodiscard]] bool fits_as_data(const Cells& cells) const {
    if (cells.size() < width_ || filled_width(cells) > width_) return false;
    const auto is_number = [&](std::size_t column) { return starts_like_number(cells[column]); };
    const auto fits = [&](std::size_t column) { return is_number(column) || is_missing(cells[column]); };
    return std::ranges::all_of(table_.required_, fits) && std::ranges::count_if(table_.required_, is_number) >= 2;
  }

  /// Sorting a sheet can move its header down among the data.
  void check_above_header(std::string_view text) {
    for (std::size_t line = 1; !text.empty(); ++line) {
      const std::string_view source = first_line(text);
      text.remove_prefix(std::min(source.size() + 1, text.size()));
      if (after_comment_mark(source) || lower_case(source).find("sep=") <= 1) continue;
      const Cells cells = split_record(source, separator_).cells;
      if (fits_as_data(cells)) {
        fail(line, fmt::format("this looks like data, but the header is further down, in line {}; move the header up, "
                               "or put # before this row",
                               table_.header_.line));
      }
      if (filled_width(cells) > 0) above_.add(line);
    }
  }

  std::size_t skip_comment(std::string_view text) {
    const std::string_view source = first_line(text);
    const std::string_view comment = after_comment_mark(source).value_or("");
    if (fits_as_data(split_record(comment, separator_).cells)) {
      const bool starts_with_name = std::ranges::find(table_.required_, 0U) == table_.required_.end();
      if (starts_with_name && trimmed(source).starts_with('#') && starts_like_number(comment)) {
        fail(line_, fmt::format("{} could be a comment or a row whose name starts with #; put a blank after the # of a "
                                "comment, or the name in quotes",
                                excerpt(source)));
      }
      commented_.add(line_);
    }
    return std::min(source.size() + 1, text.size());
  }

  std::size_t read_record(std::string_view text) {
    Record record = split_record(text, separator_);
    if (record.fault == Record::Fault::too_wide)
      fail(line_, fmt::format("more than the limit of {} columns", max_columns));
    if (record.fault == Record::Fault::open_quote || swallows_rows(text.substr(0, record.length))) {
      fail(line_, "a quote (\") opens a cell here and is not closed in this row; remove it, or close it");
    }
    Cells& cells = record.cells;
    drop_end_comment(cells);
    const std::size_t filled = filled_width(cells);
    const bool is_quoted_comment = filled == 1 && after_comment_mark(cells.front());
    if (filled == 0 || is_quoted_comment || repeats_header(cells)) return record.length;
    if (is_summary(cells) || (is_label(cells) && !holds_numbers(first_line(text), table_.required_.size()))) {
      if (!rows_.lines.empty() && !label_below_data_) label_below_data_ = line_;
      labels_.add(line_);
    } else {
      add_row(cells);
    }
    return record.length;
  }

  /// Two stray quotes, such as ditto marks, would make one cell of all the rows between them.
  [[nodiscard]] bool swallows_rows(std::string_view record) const {
    for (std::size_t end = record.find('\n'); end != std::string_view::npos; end = record.find('\n', end + 1)) {
      std::string line(first_line(record.substr(end + 1)));
      // In a true cell of several lines, the last goes on with the cells that follow it.
      if (const std::size_t quote = line.find('"'); quote != std::string::npos) line.resize(quote);
      if (holds_numbers(line, 2, {&separator_, 1})) return true;
    }
    return false;
  }

  /// A comment may follow the last column.
  void drop_end_comment(Cells& cells) const {
    if (cells.size() < width_) return;
    std::string& last = cells[width_ - 1];
    const std::size_t mark = last.find(" #");
    if (mark != std::string::npos && starts_like_number(last)) {
      last = std::string(trimmed(std::string_view(last).substr(0, mark)));
      cells.resize(width_);
    }
    if (cells.size() > width_ && cells[width_].starts_with('#')) cells.resize(width_);
  }

  /// As in files joined end to end. With other units it is no repeat.
  [[nodiscard]] bool repeats_header(const Cells& cells) const {
    return filled_width(cells) == width_ && std::equal(cells.data(), cells.data() + width_, table_.titles().begin());
  }

  /// Units or a rule below the header, or a footer. A row of the right shape with all its numbers missing is data.
  [[nodiscard]] bool is_label(const Cells& cells) const {
    if (table_.is_list() || std::ranges::any_of(cells, starts_like_number)) return false;
    const auto is_empty_number = [&](std::size_t column) { return is_missing(cells[column]); };
    return cells.size() < width_ || !std::ranges::all_of(table_.required_, is_empty_number);
  }

  /// A spreadsheet's totals would pass for a reading. If the first row has such a word too, it names a kind of reading.
  [[nodiscard]] bool is_summary(const Cells& cells) const {
    if (table_.is_list() || rows_.lines.empty() || !names_summary(cells.front())) return false;
    return !names_summary(std::string_view(rows_.cells).substr(0, rows_.bounds[1]));
  }

  void add_row(const Cells& cells) {
    if (label_below_data_) {
      fail(*label_below_data_,
           "this row holds text or totals, but there are data above and below it; delete it, or put # before it");
    }
    // Remarks may stand under empty titles, but a number there is the sign of a shifted row.
    const std::size_t filled = filled_width(cells);
    if (filled > width_ && (filled > table_.titles().size() ||
                            std::any_of(cells.data() + width_, cells.data() + filled, starts_like_number))) {
      fail_ragged(line_, filled);
    }
    if (cells.size() <= std::ranges::max(table_.required_)) fail_ragged(line_, cells.size());
    if (cells.size() < width_) short_rows_.try_emplace(cells.size(), line_);

    for (std::size_t column = 0; column < std::min(cells.size(), width_); ++column) {
      const std::string& cell = cells[column];
      if (!cell.empty()) (starts_like_number(cell) ? has_number_ : has_text_)[column] = true;
      rows_.cells += cell;
      rows_.bounds.push_back(static_cast<std::uint32_t>(rows_.cells.size()));
    }
    rows_.first_cells.push_back(static_cast<std::uint32_t>(rows_.bounds.size() - 1));
    rows_.lines.push_back(line_);
  }

  /// A row may leave out columns of remarks at its end. Had it lost another cell, text would stand for a number.
  void check_short_rows() const {
    for (const auto& [cells, line] : short_rows_) {
      for (std::size_t column = cells; column < width_; ++column) {
        if (has_number_[column] || !has_text_[column]) fail_ragged(line, cells);
      }
    }
  }

  const Table& table_;
  char separator_;
  std::size_t width_;  ///< up to the last column with a title
  std::vector<bool> has_number_, has_text_;
  std::size_t line_ = 0;
  Rows rows_;
  Tally above_, labels_, commented_;
  std::optional<std::size_t> label_below_data_;
  std::map<std::size_t, std::size_t> short_rows_;  ///< the first line with each number of cells
};

Table::Table(const std::filesystem::path& path, const std::vector<std::string>& required, bool is_list)
    : file_(path.string()), is_list_(is_list) {
  const std::string text = read_text_file(path, max_mebibytes);
  const Header header = find_header(text, required, file_);
  try {
    read_rows(text, header, required);
  } catch (const InputError&) {
    // Rows may be lined up with any mix of tabs and spaces, and a header typed apart from them may have another
    // separator. If none fits every row, the fault with the header's own is the one to report.
    const auto fits = [&](char separator) {
      Header other = header;
      other.separator = separator;
      if (separator == ' ') std::erase(other.titles, "");
      try {
        read_rows(text, std::move(other), required);
      } catch (const InputError&) {
        return false;
      }
      return row_count() > 0;
    };
    if (std::ranges::none_of(separators, [&](char other) { return other != header.separator && fits(other); })) throw;
  }
}

void Table::read_rows(std::string_view text, Header header, const std::vector<std::string>& required) {
  header_ = std::move(header);
  required_.clear();
  for (const std::string& name : required) required_.push_back(find_column(name).value());
  rows_ = RowReader(*this).read(text);
}

std::optional<std::size_t> Table::find_column(std::string_view name) const {
  const std::string key = column_key(name);
  std::optional<std::size_t> found;
  for (std::size_t column = 0; column < titles().size(); ++column) {
    if (column_key(titles()[column]) != key) continue;
    if (found) {
      throw InputError(fmt::format("{}: columns {} and {} are both named {}; rename or delete one", header_origin(),
                                   *found + 1, column + 1, name));
    }
    found = column;
  }
  return found;
}

std::string_view Table::cell(std::size_t row, std::size_t column) const {
  const std::size_t index = rows_.first_cells[row] + column;
  if (index >= rows_.first_cells[row + 1]) return {};
  return std::string_view(rows_.cells).substr(rows_.bounds[index], rows_.bounds[index + 1] - rows_.bounds[index]);
}

std::string Table::place(std::size_t line) const { return fmt::format("{}:{}", file_, line); }

}  // namespace infem::csv
