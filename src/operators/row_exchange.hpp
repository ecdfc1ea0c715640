#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "operators/sparse_matrix.hpp"

namespace infem {

/// The owned entries of `map`, with those of the global `numbers` that it does not own as its ghosts. Collective.
std::shared_ptr<const IndexMap> map_with_ghosts(const IndexMap& map, std::vector<std::int64_t> numbers);
/// Of an entry that `map` stores.
std::int32_t local_number(const IndexMap& map, std::int64_t global);

/// The rows or the columns of one rank's sums.
struct MatrixAxis {
  const IndexMap& map;
  const std::vector<std::uint8_t>& is_fixed;  ///< for each stored entry
};

/// From what each rank has summed over its own cells to the whole sums in its owned rows. `values` are those of
/// `sparsity`. Zeros, and fixed rows and columns, are left out. Where both axes are one map the diagonal stays, and
/// must be in `sparsity`. Collective.
HostMatrix sum_into_owned_rows(const HostMatrix& sparsity, const std::vector<double>& values, MatrixAxis rows,
                               MatrixAxis columns);

}  // namespace infem
