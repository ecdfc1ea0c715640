#pragma once

#include <optional>
#include <span>
#include <vector>

#include "mesh/families/facets.hpp"
#include "operators/sparse_matrix.hpp"

// Sparse matrices on the host, spread over ranks by rows. Every function that makes one is collective.
namespace infem {

/// [row][column]; a block without terms is empty.
using HostBlocks = std::vector<std::vector<std::optional<HostMatrix>>>;

/// This rank owns `owned_columns` of the columns.
HostMatrix with_local_columns(GlobalRows rows, const Communicator& communicator, std::int32_t owned_columns);

/// The matrix for the `Concatenation` of fields of which this rank owns `sizes`. Consumes `blocks`.
HostMatrix joined(HostBlocks blocks, const std::vector<std::int32_t>& sizes, const Communicator& communicator);

/// The values of the matrix's owned columns, followed by those of its ghosts. Collective.
std::vector<double> at_columns(const HostMatrix& matrix, std::vector<double> owned);

/// Multiplies each entry by the factors of its row and its column, of which this rank gives the owned. Collective.
void scale_entries(HostMatrix& matrix, std::span<const double> rows, std::vector<double> columns);

}  // namespace infem
