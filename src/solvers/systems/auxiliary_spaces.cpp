#include "solvers/systems/auxiliary_spaces.hpp"

#include <HYPRE_parcsr_ls.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/mpi_turn.hpp"
#include "solvers/hypre_matrix.hpp"
#include "solvers/systems/interpolations.hpp"

namespace infem {

struct AuxiliarySpaces::Maps {
  int dimension = 0;
  HypreMatrix gradient, curl;
  std::array<HypreMatrix, 3> to_edges, to_faces;
};

class AuxiliarySpaces::Cycle final : public Operator {
 public:
  Cycle(std::shared_ptr<const Maps> maps, HostMatrix matrix)
      : maps_(std::move(maps)), matrix_(to_hypre(std::move(matrix))), load_(make_vector()), solution_(make_vector()) {
    if (maps_->curl) {
      set_up_ads();
    } else {
      set_up_ams();
    }
    HYPRE_ClearAllErrors();  // a poor cycle shows as a stalled solve, which callers handle
  }

  void apply(const Vector& x, Vector& y) const override {
    const auto turn = take_mpi_turn();
    const std::size_t size = x.owned().size;
    std::copy_n(static_cast<const double*>(x.owned().handle), size, load_->local_vector->data);
    hypre_ParVectorSetConstantValues(solution_.get(), 0);
    (maps_->curl ? HYPRE_ADSSolve : HYPRE_AMSSolve)(solver_.get(), matrix_.get(), load_.get(), solution_.get());
    HYPRE_ClearAllErrors();
    std::copy_n(solution_->local_vector->data, size, static_cast<double*>(y.owned().handle));
  }

 private:
  using HypreVector = std::unique_ptr<hypre_ParVector, HYPRE_Int (*)(hypre_ParVector*)>;
  using HypreSolver = std::unique_ptr<hypre_Solver_struct, HYPRE_Int (*)(HYPRE_Solver)>;

  // hypre's numbers for its methods.
  static constexpr int hmis = 10, extended_plus_i = 6, l1_gauss_seidel = 2, amg_gauss_seidel = 8;
  static constexpr int axis_by_axis = 11, axes_at_once = 13;
  static constexpr int aggressive_levels = 0, interpolation_entries = 4;
  static constexpr double strength = 0.25;
  // The divergence differentiates each component along one axis alone, and AMG must coarsen along that axis.
  static constexpr double divergence_strength = 0.7;

  [[nodiscard]] HypreVector make_vector() const {
    HypreVector vector(hypre_ParVectorCreate(matrix_->comm, matrix_->global_num_rows, matrix_->row_starts),
                       hypre_ParVectorDestroy);
    hypre_ParVectorInitialize_v2(vector.get(), HYPRE_MEMORY_HOST);
    return vector;
  }

  void set_up_ams() {
    HYPRE_Solver ams = nullptr;
    HYPRE_AMSCreate(&ams);
    solver_ = {ams, HYPRE_AMSDestroy};
    const auto& [x, y, z] = maps_->to_edges;
    HYPRE_AMSSetDimension(ams, maps_->dimension);
    HYPRE_AMSSetMaxIter(ams, 1);
    HYPRE_AMSSetTol(ams, 0);
    HYPRE_AMSSetPrintLevel(ams, 0);
    HYPRE_AMSSetCycleType(ams, axes_at_once);
    HYPRE_AMSSetDiscreteGradient(ams, maps_->gradient.get());
    HYPRE_AMSSetInterpolations(ams, nullptr, x.get(), y.get(), z.get());
    HYPRE_AMSSetSmoothingOptions(ams, l1_gauss_seidel, 1, 1, 1);
    for (const auto set : {HYPRE_AMSSetAlphaAMGOptions, HYPRE_AMSSetBetaAMGOptions})
      set(ams, hmis, aggressive_levels, amg_gauss_seidel, strength, extended_plus_i, interpolation_entries);
    // Constants have no gradient, so the coarsest levels may be singular.
    HYPRE_AMSSetAlphaAMGCoarseRelaxType(ams, amg_gauss_seidel);
    HYPRE_AMSSetBetaAMGCoarseRelaxType(ams, amg_gauss_seidel);
    HYPRE_AMSSetup(ams, matrix_.get(), load_.get(), solution_.get());
  }

  void set_up_ads() {
    HYPRE_Solver ads = nullptr;
    HYPRE_ADSCreate(&ads);
    solver_ = {ads, HYPRE_ADSDestroy};
    const auto &faces = maps_->to_faces, &edges = maps_->to_edges;
    HYPRE_ADSSetMaxIter(ads, 1);
    HYPRE_ADSSetTol(ads, 0);
    HYPRE_ADSSetPrintLevel(ads, 0);
    HYPRE_ADSSetCycleType(ads, axis_by_axis);
    HYPRE_ADSSetDiscreteCurl(ads, maps_->curl.get());
    HYPRE_ADSSetDiscreteGradient(ads, maps_->gradient.get());
    HYPRE_ADSSetInterpolations(ads, nullptr, faces[0].get(), faces[1].get(), faces[2].get(), nullptr, edges[0].get(),
                               edges[1].get(), edges[2].get());
    HYPRE_ADSSetSmoothingOptions(ads, l1_gauss_seidel, 1, 1, 1);
    HYPRE_ADSSetAMGOptions(ads, hmis, aggressive_levels, amg_gauss_seidel, divergence_strength, extended_plus_i,
                           interpolation_entries);
    HYPRE_ADSSetAMSOptions(ads, axes_at_once, hmis, aggressive_levels, amg_gauss_seidel, divergence_strength,
                           extended_plus_i, interpolation_entries);
    HYPRE_ADSSetup(ads, matrix_.get(), load_.get(), solution_.get());
  }

  std::shared_ptr<const Maps> maps_;
  HypreMatrix matrix_;
  HypreVector load_, solution_;
  HypreSolver solver_{nullptr, HYPRE_AMSDestroy};
};

AuxiliarySpaces::AuxiliarySpaces(const VectorSpace& space) {
  const auto maps = std::make_shared<Maps>();
  maps->dimension = space.mesh()->dimension;
  const auto scalars = make_space(space.mesh(), space.order(), 1);
  std::optional<VectorSpace> potentials;
  if (takes_ads(space)) {
    maps->curl = to_hypre(discrete_curl(potentials.emplace(space.mesh(), Family::hcurl, space.order()), space));
  }
  const VectorSpace& edges = potentials ? *potentials : space;
  maps->gradient = to_hypre(discrete_gradient(*scalars, edges));
  for (int axis = 0; axis < maps->dimension; ++axis) {
    maps->to_edges[axis] = to_hypre(axis_interpolation(*scalars, axis, edges));
    if (potentials) maps->to_faces[axis] = to_hypre(axis_interpolation(*scalars, axis, space));
  }
  maps_ = maps;
}

std::shared_ptr<const Operator> AuxiliarySpaces::make_cycle(HostMatrix matrix) const {
  const auto turn = take_mpi_turn();
  return {new Cycle(maps_, std::move(matrix)), [](const Cycle* cycle) {
            const auto last_turn = take_mpi_turn();
            std::default_delete<const Cycle>()(cycle);
          }};
}

}  // namespace infem
