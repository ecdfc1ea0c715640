#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "study/input/csv/header.hpp"

namespace infem::csv {

/// The rows of data in a CSV file as people and programs save it: see docs/data.md.
class Table {
 public:
  static constexpr std::size_t max_mebibytes = 256;

  /// `required` names columns of numbers, by which the header is found. If it `is_list`, no row is taken for units or
  /// totals, and no number may be missing. Throws InputError.
  Table(const std::filesystem::path& path, const std::vector<std::string>& required, bool is_list = false);

  [[nodiscard]] bool is_list() const { return is_list_; }
  [[nodiscard]] const std::vector<std::string>& titles() const { return header_.titles; }
  /// In the order asked for.
  [[nodiscard]] const std::vector<std::size_t>& required_columns() const { return required_; }
  /// Throws InputError if two columns have the name.
  [[nodiscard]] std::optional<std::size_t> find_column(std::string_view name) const;

  [[nodiscard]] std::size_t row_count() const { return rows_.lines.size(); }
  [[nodiscard]] std::string_view cell(std::size_t row, std::size_t column) const;
  [[nodiscard]] char separator() const { return header_.separator; }

  /// "file:line"
  [[nodiscard]] std::string origin(std::size_t row) const { return place(rows_.lines[row]); }
  [[nodiscard]] std::string header_origin() const { return place(header_.line); }
  /// What was skipped, besides comments and empty rows.
  [[nodiscard]] const std::vector<std::string>& notes() const { return rows_.notes; }

 private:
  struct Rows {
    std::string cells;                        ///< end to end, which takes a fraction of the room of a string for each
    std::vector<std::uint32_t> bounds = {0};  ///< of the cells
    std::vector<std::uint32_t> first_cells = {0};  ///< of each row, into `bounds`, and of the row after the last
    std::vector<std::size_t> lines;
    std::vector<std::string> notes;
  };
  class RowReader;

  [[nodiscard]] std::string place(std::size_t line) const;
  void read_rows(std::string_view text, Header header, const std::vector<std::string>& required);

  std::string file_;
  bool is_list_;
  Header header_;
  std::vector<std::size_t> required_;
  Rows rows_;
};

}  // namespace infem::csv
