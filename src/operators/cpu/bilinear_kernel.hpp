#pragma once

#include <functional>
#include <vector>

#include "operators/kernels.hpp"

namespace infem::cpu {

/// Gets a cell's place in its set and its matrix, whose entry (row, column) is at (column * size + row) * stride.
using CellMatrixVisitor = std::function<void(std::int32_t, const double*, std::size_t)>;

/// Visits the cells on all threads, never two at once that share an entry. Only one batch's matrices exist at a time.
void for_each_cell_matrix(BilinearPlan plan, const std::vector<double>& coefficients, const CellMatrixVisitor& visit);

}  // namespace infem::cpu
