#include "solvers/hypre_matrix.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "infem/errors.hpp"

namespace infem {

HypreMatrix to_hypre(HostMatrix matrix) {  // NOLINT(performance-unnecessary-value-param)
  if (HYPRE_Initialized() == 0) HYPRE_Initialize();
  const IndexMap& map = *matrix.column_map;
  if (map.global_size() > std::numeric_limits<HYPRE_BigInt>::max()) {
    throw ResourceError("AMG has more unknowns than this hypre's 32-bit indices hold; use even cell counts");
  }
  const IndexMap row_map(map.communicator(), matrix.row_count());
  const auto range_of = [](const IndexMap& entries) {
    return std::array{static_cast<HYPRE_BigInt>(entries.first()),
                      static_cast<HYPRE_BigInt>(entries.first() + entries.owned())};
  };
  const auto owned_count =
      static_cast<HYPRE_Int>(std::ranges::count_if(matrix.columns, [&](auto column) { return column < map.owned(); }));
  HypreMatrix result(
      hypre_ParCSRMatrixCreate(map.communicator().handle(), static_cast<HYPRE_BigInt>(row_map.global_size()),
                               static_cast<HYPRE_BigInt>(map.global_size()), range_of(row_map).data(),
                               range_of(map).data(), static_cast<HYPRE_Int>(map.ghosts().size()), owned_count,
                               static_cast<HYPRE_Int>(matrix.columns.size()) - owned_count));
  hypre_ParCSRMatrixInitialize_v2(result.get(), HYPRE_MEMORY_HOST);
  std::ranges::copy(map.ghosts(), result->col_map_offd);
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    result->diag->i[row + 1] = result->diag->i[row];
    result->offd->i[row + 1] = result->offd->i[row];
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      const bool owned = matrix.columns[k] < map.owned();
      hypre_CSRMatrix& block = owned ? *result->diag : *result->offd;
      const HYPRE_Int place = block.i[row + 1]++;
      block.j[place] = matrix.columns[k] - (owned ? 0 : map.owned());
      block.data[place] = matrix.values[k];
    }
  }
  // hypre wants the diagonal first in each row.
  if (row_map.global_size() == map.global_size()) hypre_CSRMatrixReorder(result->diag);
  hypre_ParCSRMatrixSetNumNonzeros(result.get());
  hypre_MatvecCommPkgCreate(result.get());
  return result;
}

HostMatrix from_hypre(const hypre_ParCSRMatrix& source, const Communicator& communicator) {
  const hypre_CSRMatrix& owned = *source.diag;
  const hypre_CSRMatrix& others = *source.offd;
  HostMatrix matrix;
  matrix.column_map =
      std::make_shared<IndexMap>(communicator, owned.num_cols,
                                 std::vector<std::int64_t>(source.col_map_offd, source.col_map_offd + others.num_cols));
  matrix.columns.reserve(owned.num_nonzeros + others.num_nonzeros);
  matrix.values.reserve(matrix.columns.capacity());
  for (HYPRE_Int row = 0; row < owned.num_rows; ++row) {
    for (HYPRE_Int k = owned.i[row]; k < owned.i[row + 1]; ++k) matrix.add(owned.j[k], owned.data[k]);
    if (others.num_cols > 0) {
      for (HYPRE_Int k = others.i[row]; k < others.i[row + 1]; ++k)
        matrix.add(owned.num_cols + others.j[k], others.data[k]);
    }
    matrix.end_row();
  }
  return matrix;
}

}  // namespace infem
