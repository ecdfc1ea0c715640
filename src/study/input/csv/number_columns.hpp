#pragma once

#include <optional>
#include <span>
#include <vector>

#include "study/input/csv/table.hpp"

namespace infem::csv {

/// One entry for each row, empty where the cell is marked as missing.
using NumberColumn = std::vector<std::optional<double>>;

/// The columns are read together, since the others can show what "1,234" means in one. Throws InputError for a cell
/// that is no finite number, or that could be two.
std::vector<NumberColumn> read_number_columns(const Table& table, std::span<const std::size_t> columns);

}  // namespace infem::csv
