#pragma once

#include <memory>
#include <span>
#include <vector>

#include "operators/sparse_matrix.hpp"

// Sparse matrices on the host, spread over ranks by rows. Every function that makes one is collective.
namespace infem {

/// [row][column]; a block without terms is null.
using HostBlocks = std::vector<std::vector<std::shared_ptr<const HostMatrix>>>;

HostMatrix transposed(const HostMatrix& matrix);
/// left diag(weights) right
HostMatrix weighted_product(const HostMatrix& left, std::span<const double> weights, HostMatrix right);
HostMatrix sum(const HostMatrix& a, const HostMatrix& b);

/// The matrix for the `Concatenation` of fields of which this rank owns `sizes`. Consumes `blocks`.
HostMatrix joined(HostBlocks blocks, const std::vector<std::int32_t>& sizes, const Communicator& communicator);

/// The values of the matrix's owned columns, followed by those of its ghosts. Collective.
std::vector<double> at_columns(const HostMatrix& matrix, std::vector<double> owned);

/// Multiplies each entry by the factors of its row and its column, of which this rank gives the owned. Collective.
void scale_entries(HostMatrix& matrix, std::span<const double> rows, std::vector<double> columns);

/// Leaves out the entries that are round-off beside the largest of their row. In a box, most of a divergence's are.
void drop_round_off(HostMatrix& matrix);

/// Gives the rows without a diagonal entry one that is as large as the largest. Collective.
void fill_diagonal(HostMatrix& matrix);

/// Doubles one diagonal entry. If the matrix annuls constants it becomes regular, and keeps the solutions that it had
/// but for a constant.
void pin_level(HostMatrix& matrix);

/// The largest magnitude in each row.
std::vector<double> row_magnitudes(const HostMatrix& matrix);

}  // namespace infem
