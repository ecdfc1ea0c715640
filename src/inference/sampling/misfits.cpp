#include "inference/sampling/misfits.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "infem/errors.hpp"

namespace infem {
namespace {

/// An error in the misfit is a relative one in the density. It is at most the length of the standardised residual,
/// about the root of the number of data, times the error of the predictions.
double sampling_tolerance(const InverseProblem& problem) {
  constexpr double density_error = 1e-3, loosest = 1e-7, without_bound = 1e-10;
  if (!problem.is_least_squares()) return without_bound;
  const double amplification = std::sqrt(static_cast<double>(problem.data_count())) * problem.data_norm();
  return std::clamp(density_error / (1 + amplification), full_accuracy, loosest);
}

}  // namespace

AnchoredMisfit::AnchoredMisfit(const InverseProblem& problem, Vector anchor, bool needs_gradients)
    : problem_(&problem), tolerance_(sampling_tolerance(problem)), anchor_(problem.linearize(std::move(anchor), {})) {
  if (needs_gradients) static_cast<void>(anchor_->misfit_gradient());
}

std::shared_ptr<const Linearization> AnchoredMisfit::at(Vector parameter) const {
  auto point =
      problem_->linearize(std::move(parameter), {.nearby = anchor_.get(), .trial = true, .tolerance = tolerance_});
  if (!std::isfinite(point->misfit())) throw SolveError("the misfit is not finite");
  return point;
}

Vector project_on(const CoarseLevel& level, const InverseProblem& fine, const Vector& parameter) {
  if (level.has_same_parameters()) return parameter;
  return level.problem->solve_mass(level.prolong_transpose(fine.apply_mass(parameter)));
}

CoarseMisfit::CoarseMisfit(CoarseLevel level, const InverseProblem& fine, const Linearization& anchor)
    : level_(std::move(level)),
      fine_(&fine),
      misfit_(*level_.problem, project_on(level_, fine, anchor.parameter()), true),
      anchor_(anchor.parameter()),
      tilt_(anchor.misfit_gradient()) {
  tilt_.add(-1, on_fine_level(misfit_.anchor().misfit_gradient()));
}

Vector CoarseMisfit::on_fine_level(const Vector& gradient) const {
  if (level_.has_same_parameters()) return gradient;
  return fine_->apply_mass(level_.prolong(level_.problem->solve_mass(gradient)));
}

double CoarseMisfit::at(const Vector& parameter, Vector* gradient) const {
  const auto point = misfit_.at(project_on(level_, *fine_, parameter));
  if (gradient != nullptr) {
    *gradient = on_fine_level(point->misfit_gradient());
    gradient->add(1, tilt_);
  }
  Vector offset = parameter;
  offset.add(-1, anchor_);
  return point->misfit() + dot(tilt_, offset);
}

}  // namespace infem
