#include "study/input/csv/number_columns.hpp"

#include <fmt/format.h>

#include "infem/errors.hpp"
#include "study/input/csv/numbers.hpp"
#include "study/input/text_file.hpp"

namespace infem::csv {
namespace {

/// What the cells with only one meaning show.
struct Evidence {
  bool decimal_point = false, decimal_comma = false;
  bool thousands = false;  ///< grouped by points or commas

  void add(std::string_view cell, bool has_decimal_point) {
    (has_decimal_point ? decimal_point : decimal_comma) = true;
    thousands = thousands || cell.find(has_decimal_point ? ',' : '.') != std::string_view::npos;
  }
};

struct UndecidedCell {
  std::size_t row, index;  ///< `index` is that of its column among those asked for
  NumberMeanings meanings;
};

/// The meaning of a cell such as "1,234", if its column or else the file settles it.
std::optional<double> decide(std::string_view cell, const NumberMeanings& meanings, const Evidence& column,
                             const Evidence& file, char separator) {
  const bool has_point = cell.find('.') != std::string_view::npos;
  const Evidence& nearest = column.decimal_point || column.decimal_comma ? column : file;
  if (nearest.decimal_point && nearest.decimal_comma) return std::nullopt;
  if (!nearest.decimal_point && !nearest.decimal_comma) {
    // Semicolons are the sign of a country where the point may group thousands.
    return has_point && separator != ';' ? meanings.with_decimal_point : std::nullopt;
  }
  // A lone mark of the other kind may as well be a number pasted from another program, unless the file is seen to
  // group thousands, or had to quote the cell to keep its comma.
  const bool is_thousands = has_point != nearest.decimal_point;
  if (is_thousands && !file.thousands && (has_point || separator != ',')) return std::nullopt;
  return nearest.decimal_point ? meanings.with_decimal_point : meanings.with_decimal_comma;
}

InputError cell_error(const Table& table, std::size_t row, std::size_t column, std::string_view message) {
  return InputError(fmt::format("{}: {} in the column {} {}", table.origin(row), excerpt(table.cell(row, column)),
                                excerpt(table.titles()[column]), message));
}

}  // namespace

std::vector<NumberColumn> read_number_columns(const Table& table, std::span<const std::size_t> columns) {
  std::vector<NumberColumn> numbers(columns.size(), NumberColumn(table.row_count()));
  std::vector<Evidence> of_column(columns.size());
  Evidence of_file;
  std::vector<UndecidedCell> undecided;
  for (std::size_t row = 0; row < table.row_count(); ++row) {
    for (std::size_t index = 0; index < columns.size(); ++index) {
      const std::string_view cell = table.cell(row, columns[index]);
      const NumberMeanings meanings = parse_number(cell);
      const auto& [point, comma] = meanings;
      numbers[index][row] = point ? point : comma;
      if (point.has_value() != comma.has_value()) {
        of_column[index].add(cell, point.has_value());
        of_file.add(cell, point.has_value());
      } else if (point != comma) {
        undecided.push_back({row, index, meanings});
      } else if (!point && !is_missing(cell)) {
        throw cell_error(table, row, columns[index],
                         fmt::format("is not a finite number; correct it, {}or put # before the row",
                                     table.is_list() ? "" : "leave it empty, "));
      }
    }
  }
  for (const auto& [row, index, meanings] : undecided) {
    const std::string_view cell = table.cell(row, columns[index]);
    numbers[index][row] = decide(cell, meanings, of_column[index], of_file, table.separator());
    if (numbers[index][row]) continue;
    throw cell_error(table, row, columns[index],
                     fmt::format("could mean {} or {}; save the numbers without thousands separators and with four or "
                                 "more decimals",
                                 meanings.with_decimal_point.value_or(0), meanings.with_decimal_comma.value_or(0)));
  }
  return numbers;
}

}  // namespace infem::csv
