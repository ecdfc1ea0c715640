#include "form/small_matrix.hpp"

#include <utility>

#include "form/node.hpp"

namespace infem::form {
namespace {

Expr cofactor(std::span<const Expr> matrix, int size, int row, int column) {
  const auto at = [&](int down, int right) { return matrix[(row + down) % size * size + (column + right) % size]; };
  if (size == 1) return 1;
  if (size == 2) return row == column ? at(1, 1) : -at(1, 1);
  return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
}

}  // namespace

Expr determinant(std::span<const Expr> matrix, int size) {
  Expr sum = 0;
  for (int column = 0; column < size; ++column) sum = sum + matrix[column] * cofactor(matrix, size, 0, column);
  return sum;
}

std::vector<Expr> inverse(std::span<const Expr> matrix, int size) {
  std::vector<Expr> result(matrix.size());
  if (size <= max_cofactor_size) {
    const Expr divisor = determinant(matrix, size);
    for (int i = 0; i < size * size; ++i) result[i] = cofactor(matrix, size, i % size, i / size) / divisor;
    return result;
  }
  std::vector<Expr> row_sizes(size);
  for (int i = 0; i < size * size; ++i) {
    row_sizes[i / size] = row_sizes[i / size] + abs(matrix[i]);
    result[i] = i / size == i % size ? 1 : 0;
  }
  return eliminate(matrix, result, row_sizes);
}

std::vector<Expr> eliminate(std::span<const Expr> matrix, std::span<const Expr> loads,
                            std::span<const Expr> row_sizes) {
  const std::size_t size = row_sizes.size(), columns = loads.size() / size;
  std::vector<std::vector<Expr>> rows(size);  // the matrix, the loads and the reciprocal of the size
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) rows[i].push_back(matrix[i * size + j]);
    for (std::size_t j = 0; j < columns; ++j) rows[i].push_back(loads[i * columns + j]);
    rows[i].push_back(1 / row_sizes[i]);
  }
  for (std::size_t k = 0; k < size; ++k) {
    std::vector<Expr>& pivot = rows[k];
    for (std::size_t i = k + 1; i < size; ++i) {
      if (rows[i][k].is_zero()) continue;
      const Expr swaps = pivot[k].is_zero() ? 1 : less(abs(pivot[k]) * pivot.back(), abs(rows[i][k]) * rows[i].back());
      for (std::size_t j = k; j < pivot.size(); ++j) {
        rows[i][j] = where(swaps, std::exchange(pivot[j], where(swaps, rows[i][j], pivot[j])), rows[i][j]);
      }
    }
    for (std::size_t i = k + 1; i < size; ++i) {
      if (rows[i][k].is_zero()) continue;
      const Expr multiplier = rows[i][k] / pivot[k];
      for (std::size_t j = k + 1; j < size + columns; ++j) rows[i][j] = rows[i][j] - multiplier * pivot[j];
    }
  }
  std::vector<Expr> solution(loads.size());
  for (std::size_t i = size; i-- > 0;) {
    for (std::size_t column = 0; column < columns; ++column) {
      std::vector<Operand> terms{{rows[i][size + column]}};
      for (std::size_t j = i + 1; j < size; ++j) terms.push_back({rows[i][j] * solution[j * columns + column], -1});
      solution[i * columns + column] = make_sum(0, std::move(terms)) / rows[i][i];
    }
  }
  return solution;
}

}  // namespace infem::form
