#include "solvers/algebraic_levels.hpp"

#include <HYPRE_parcsr_ls.h>
#include <_hypre_parcsr_ls.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <utility>

#include "infem/errors.hpp"
#include "solvers/gathering.hpp"
#include "solvers/hypre_build.hpp"

namespace infem {
namespace {

struct DestroyMatrix {
  void operator()(hypre_ParCSRMatrix* matrix) const { hypre_ParCSRMatrixDestroy(matrix); }
};
struct DestroyAmg {
  void operator()(HYPRE_Solver amg) const { HYPRE_BoomerAMGDestroy(amg); }
};
using HypreMatrix = std::unique_ptr<hypre_ParCSRMatrix, DestroyMatrix>;
using HypreAmg = std::unique_ptr<hypre_Solver_struct, DestroyAmg>;

/// Consumes `matrix`, since at high order two copies of it are the peak of the memory.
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

AlgebraicLevel level_from_hypre(hypre_ParCSRMatrix& interpolation, const hypre_ParCSRMatrix& matrix,
                                const Communicator& communicator) {
  hypre_ParCSRMatrix* transpose = nullptr;
  hypre_ParCSRMatrixTranspose(&interpolation, &transpose, 1);
  const HypreMatrix restriction(transpose);
  return {from_hypre(interpolation, communicator), from_hypre(*restriction, communicator),
          from_hypre(matrix, communicator)};
}

AlgebraicLevel level_below(HostMatrix matrix, hypre_ParCSRMatrix& interpolation) {
  const Communicator communicator = matrix.column_map->communicator();
  const HypreMatrix coarse(hypre_ParCSRMatrixRAP(&interpolation, to_hypre(std::move(matrix)).get(), &interpolation));
  return level_from_hypre(interpolation, *coarse, communicator);
}

HypreAmg coarsen(hypre_ParCSRMatrix& matrix, const AlgebraicOptions& options) {
  constexpr int hmis = 10;
  constexpr int extended_plus_i = 6;
  constexpr int jacobi = 0;
  HYPRE_Solver handle = nullptr;
  HYPRE_BoomerAMGCreate(&handle);
  HypreAmg amg(handle);
  HYPRE_BoomerAMGSetCoarsenType(handle, hmis);
  HYPRE_BoomerAMGSetInterpType(handle, extended_plus_i);
  HYPRE_BoomerAMGSetPMaxElmts(handle, 4);
  HYPRE_BoomerAMGSetStrongThreshold(handle, 0.25);
  HYPRE_BoomerAMGSetMaxCoarseSize(handle, static_cast<HYPRE_Int>(options.coarsest_size));
  HYPRE_BoomerAMGSetMaxLevels(handle, 40);
  // hypre never cycles, so it gets the smoother that needs no set-up.
  for (int stage = 1; stage <= 3; ++stage) HYPRE_BoomerAMGSetCycleRelaxType(handle, jacobi, stage);
  if (const HYPRE_Int rows = matrix.diag->num_rows; options.components > 1) {
    auto* components = hypre_CTAlloc(HYPRE_Int, rows, HYPRE_MEMORY_HOST);  // the solver frees it
    for (HYPRE_Int row = 0; row < rows; ++row) components[row] = row / (rows / options.components);
    HYPRE_BoomerAMGSetNumFunctions(handle, options.components);
    HYPRE_BoomerAMGSetDofFunc(handle, components);
  }
  HYPRE_BoomerAMGSetup(handle, &matrix, nullptr, nullptr);
  HYPRE_ClearAllErrors();  // poor interpolation shows as a stalled solve, which callers handle
  return amg;
}

}  // namespace

AlgebraicLevel galerkin_level(HostMatrix matrix, HostMatrix interpolation) {
  return level_below(std::move(matrix), *to_hypre(std::move(interpolation)));
}

std::vector<AlgebraicLevel> algebraic_levels(HostMatrix matrix, std::optional<HostMatrix> guide,
                                             const AlgebraicOptions& options) {
  const Communicator communicator = matrix.column_map->communicator();
  HypreMatrix product = to_hypre(std::move(matrix));
  const HypreMatrix guiding = guide ? to_hypre(std::move(*guide)) : nullptr;
  const HypreAmg amg = coarsen(guiding ? *guiding : *product, options);
  const auto& data = *reinterpret_cast<const hypre_ParAMGData*>(amg.get());
  std::vector<AlgebraicLevel> levels;
  for (int level = 0; level + 1 < data.num_levels; ++level) {
    hypre_ParCSRMatrix* interpolation = data.P_array[level];
    if (guiding) {
      hypre_ParCSRMatrix* coarse = nullptr;
      hypre_BoomerAMGBuildCoarseOperator(interpolation, product.get(), interpolation, &coarse);
      product.reset(coarse);
    }
    levels.push_back(level_from_hypre(*interpolation, guiding ? *product : *data.A_array[level + 1], communicator));
  }
  return levels;
}

std::vector<AlgebraicLevel> aggregated_levels(const HostMatrix& matrix, NearNullSpace vectors,
                                              std::int64_t coarsest_size) {
  std::vector<AlgebraicLevel> levels;
  HostMatrix whole;
  for (const HostMatrix* fine = &matrix; fine->column_map->global_size() > coarsest_size;
       fine = &levels.back().matrix) {
    // Aggregates end at the ranks' borders, so each rank would keep about two of them, with six unknowns each.
    const Communicator ranks = fine->column_map->communicator();
    const bool is_stuck = ranks.size() > 1 && fine->column_map->global_size() <= std::int64_t{12} * ranks.size();
    if (!levels.empty() && (is_stuck || is_worth_gathering(*fine))) {
      whole = gathered(*fine);
      fine = &whole;
      vectors = gathered(vectors, ranks);
    }
    HostMatrix tentative = tentative_interpolation(*fine, vectors);
    const std::int64_t size = tentative.column_map->global_size();
    if (size == 0 || 5 * size > 4 * fine->column_map->global_size()) break;
    const HypreMatrix unsmoothed = to_hypre(std::move(tentative));
    const HypreMatrix interpolation(hypre_ParCSRMatMat(to_hypre(jacobi_step(*fine)).get(), unsmoothed.get()));
    hypre_MatvecCommPkgCreate(interpolation.get());
    levels.push_back(level_below(*fine, *interpolation));
  }
  return levels;
}

std::string hypre_build_description() {
  std::string features;
#ifdef HYPRE_USING_OPENMP
  features += ", OpenMP";
#endif
#ifdef HYPRE_USING_GPU
  features += ", GPU";
#endif
  return fmt::format("hypre {}: {}-bit global indices{}", HYPRE_RELEASE_VERSION, 8 * sizeof(HYPRE_BigInt),
                     features.empty() ? ", host only, no threads" : features);
}

}  // namespace infem
