#include "solvers/algebraic_levels.hpp"

#include <HYPRE_parcsr_ls.h>
#include <_hypre_parcsr_ls.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/mpi_turn.hpp"
#include "solvers/gathering.hpp"
#include "solvers/hypre_build.hpp"
#include "solvers/hypre_matrix.hpp"

namespace infem {
namespace {

struct DestroyAmg {
  void operator()(HYPRE_Solver amg) const { HYPRE_BoomerAMGDestroy(amg); }
};
using HypreAmg = std::unique_ptr<hypre_Solver_struct, DestroyAmg>;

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
  const auto turn = take_mpi_turn();
  return level_below(std::move(matrix), *to_hypre(std::move(interpolation)));
}

std::vector<AlgebraicLevel> algebraic_levels(HostMatrix matrix, std::optional<HostMatrix> guide,
                                             const AlgebraicOptions& options) {
  const auto turn = take_mpi_turn();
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
  const auto turn = take_mpi_turn();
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
