#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "inference/checkpoints.hpp"
#include "model/inverse_problem.hpp"

namespace infem {

/// A row of the table of Newton steps: the iterate that a step reached, and how. Iteration 0 is the start.
struct NewtonStep {
  int iteration = 0;
  double cost = 0, misfit = 0, regularization = 0;
  double gradient_norm = 0;
  int cg_iterations = 0;  ///< Hessian actions, those of abandoned attempts and of the line search included
  double step_length = 0;
  HessianKind hessian = HessianKind::gauss_newton;
};

/// The work on one coarse level.
struct CoarseRun {
  std::int64_t state_dofs = 0;
  double cost = 0;
  int newton_iterations = 0, cg_iterations = 0;
  int preconditioner_actions = 0;  ///< Hessian actions for the finer levels' preconditioner, if it was made here
  double seconds = 0;              ///< without the coarser levels
};

/// Under bounds or total variation, Newton-CG becomes the projected or the primal-dual Newton method.
enum class MapMethod : std::uint8_t { newton_cg, trust_region, lbfgs };

/// What an optimiser has learnt beside its iterate, for a resumed run that starts from that. It may ignore this.
struct OptimiserMemory {
  const SavedState* saved = nullptr;  ///< To be read before the first iterate is shown. It may be another method's.
  Checkpoints::Write write;           ///< Set by the optimiser, and called within `on_iterate`.
};

struct MapOptions {
  double rel_tolerance = 1e-9;  ///< Stop once the stopping norm is this fraction of the reference.
  int max_iterations = 25;
  int gauss_newton_iterations = 5;  ///< At least this many, and more wherever the full Hessian proves indefinite.
  bool plain = false;               ///< No coarse levels, recycled directions or sensitivities.
  std::optional<Vector> start;      ///< By default the prior mean.
  std::optional<double> reference_gradient_norm;   ///< By default that at the prior mean, wherever the start is.
  std::function<void(const NewtonStep&)> on_step;  ///< Called on every rank, for the problem itself.
  /// Likewise, with the iterate. To stop the search, it returns false on every rank.
  std::function<bool(const NewtonStep&, const Vector&)> on_iterate;
  MapMethod method = MapMethod::newton_cg;
  OptimiserMemory* memory = nullptr;  ///< Set by `find_map_point` if it keeps checkpoints.

  [[nodiscard]] bool uses_coarse_levels() const {
    return method == MapMethod::newton_cg && !plain && max_iterations > 0 && !start;
  }
};

struct MapResult {
  enum class Stop : std::uint8_t { converged, iteration_limit, line_search_failed, hessian_solve_failed, asked_to };
  Stop stop = Stop::converged;
  std::string failure;                         ///< Unless converged: what happened and what to try, for the user.
  std::shared_ptr<const Linearization> point;  ///< The best iterate, whatever `stop` says.
  double cost = 0, misfit = 0, regularization = 0;
  double gradient_norm = 0, reference_gradient_norm = 0;
  int newton_iterations = 0, cg_iterations = 0;
  /// sqrt(gᵀ R⁻¹ g): no more posterior standard deviations lie between the point and the minimum of a convex model.
  double distance_bound = 0;
  int informed_directions = 0;              ///< CG has seen the data outweigh the prior in about so many.
  std::optional<double> largest_curvature;  ///< of the Hessian over R, if a step was taken
  std::vector<CoarseRun> coarse_runs;       ///< Coarsest first. All else is of the problem itself.
  std::int64_t active_bounds = 0;           ///< unknowns that lie on a bound
  const char* method = "newton-cg";         ///< that did the work

  [[nodiscard]] bool converged() const { return stop == Stop::converged; }
};

/// Minimises the misfit plus the prior's term within the prior's bounds, with at most two linearizations alive.
/// Where `options` allow and the prior is Gaussian, the `levels` that can be solved give a start and a preconditioner.
/// It goes on from the iterate in `checkpoints`, and saves its last one, also when it is Interrupted.
/// Throws SolveError only if the solves at the start or the prior's fail. Collective.
[[nodiscard]] MapResult find_map_point(const InverseProblem& problem, const MapOptions& options = {},
                                       const std::vector<CoarseLevel>& levels = {},
                                       Checkpoints& checkpoints = Checkpoints::none());

/// The most parameter-sized vectors that `find_map_point` holds, besides those inside its linearizations.
[[nodiscard]] double map_vector_count(double parameter_dofs);

}  // namespace infem
