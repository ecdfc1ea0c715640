#include "solvers/systems/system_scaling.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "infem/errors.hpp"

namespace infem {
namespace {

/// The squared length of each row, once the columns have these factors. Collective.
std::vector<double> row_squares(const HostMatrix& matrix, const std::vector<double>& column_factors) {
  const std::vector<double> factors = at_columns(matrix, column_factors);
  std::vector<double> squares(matrix.row_count(), 0.0);
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k)
      squares[row] += std::pow(matrix.values[k] * factors[matrix.columns[k]], 2);
  }
  return squares;
}

/// Likewise of each owned column. Collective.
std::vector<double> column_squares(const HostMatrix& matrix, const std::vector<double>& row_factors) {
  std::vector<double> squares(matrix.column_map->stored(), 0.0);
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k)
      squares[matrix.columns[k]] += std::pow(matrix.values[k] * row_factors[row], 2);
  }
  matrix.column_map->merge_copies(squares, std::plus());
  squares.resize(matrix.column_map->owned());
  return squares;
}

/// Of the rows of a block under these factors. Collective.
double longest_row(const std::shared_ptr<const HostMatrix>& block, const std::vector<double>& rows,
                   const std::vector<double>& columns) {
  if (!block) return 0;
  const std::vector<double> squares = row_squares(*block, columns);
  double longest = 0;
  for (std::size_t row = 0; row < squares.size(); ++row)
    longest = std::max(longest, rows[row] * std::sqrt(squares[row]));
  return block->column_map->communicator().max(longest);
}

/// A field's rows may still be divided by what its columns are multiplied with. This makes its coupling to a field
/// that is settled equally strong both ways, or of order 1 if it goes one way.
void balance_fields(const SystemStructure& structure, const HostBlocks& blocks, FieldArrays& rows,
                    FieldArrays& columns) {
  std::vector<std::size_t> settled;
  for (const std::size_t i : structure.order) {
    std::vector<std::size_t> partners = structure.primals[i];
    partners.insert(partners.end(), settled.begin(), settled.end());
    for (const std::size_t j : partners) {
      const double in = longest_row(blocks[i][j], rows[i], columns[j]);
      const double out = longest_row(blocks[j][i], rows[j], columns[i]);
      const double shift = in > 0 && out > 0 ? std::sqrt(in / out) : (in > 0 ? in : 1 / out);
      if (!std::isnormal(shift)) continue;
      for (double& factor : rows[i]) factor /= shift;
      for (double& factor : columns[i]) factor *= shift;
      break;
    }
    settled.push_back(i);
  }
}

}  // namespace

SystemScaling::SystemScaling(const SystemForm& form, const SystemStructure& structure, const HostBlocks& blocks,
                             FieldArrays magnitudes)
    : rows(std::move(magnitudes)) {
  const Communicator& ranks = form.fields().front().unknowns->layout()->communicator();
  for (const std::size_t i : structure.order) {
    std::vector<double>& sizes = rows[i];
    for (const std::size_t j : structure.primals[i]) {
      std::ranges::transform(sizes, product_magnitudes(*blocks[i][j], rows[j], *blocks[j][i]), sizes.begin(),
                             std::plus());
    }
    if (ranks.any(!std::ranges::all_of(sizes, [](double size) { return std::isfinite(size); })))
      throw SolveError("the operator overflowed");
    const double largest = ranks.max(sizes.empty() ? 0 : std::ranges::max(sizes));
    for (double& size : sizes) size = 1 / std::sqrt(size > 0 ? size : (largest > 0 ? largest : 1));
  }
  columns = rows;
  if (!form.is_symmetric()) balance_fields(structure, blocks, rows, columns);
}

std::vector<double> product_magnitudes(const HostMatrix& left, const std::vector<double>& factors,
                                       const HostMatrix& right) {
  std::vector<double> sizes = row_squares(left, factors);
  std::ranges::transform(sizes, column_squares(right, factors), sizes.begin(),
                         [](double across, double down) { return std::sqrt(across) * std::sqrt(down); });
  return sizes;
}

}  // namespace infem
