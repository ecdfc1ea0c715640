#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "inference/predictions/draws.hpp"
#include "model/groups/model_groups.hpp"

// Forward solves far from any that an optimiser has led up to. All is collective.
namespace infem {

/// From no guess, and if that fails for a PDE that `is_nonlinear`, in steps from the prior's mean. Throws SolveError.
[[nodiscard]] std::shared_ptr<const Linearization> linearize_afresh(const InverseProblem& problem,
                                                                    const Vector& parameter, bool is_nonlinear);

/// The numbers that `read` takes from the solution at a parameter.
struct ForwardFunction {
  std::shared_ptr<const InverseProblem> problem;  ///< on this rank's group, if there are groups
  bool is_nonlinear = false;
  std::size_t outputs = 1;
  std::function<std::vector<double>(const Linearization&)> read;
};

/// For draws around `centre`, which are dealt to the `groups` unless those are null. Every nonlinear solve starts from
/// the solution at the centre, so none depends on the others.
[[nodiscard]] SampledFunction sampled_around(const Vector& centre, ForwardFunction function, const ModelGroups* groups);

}  // namespace infem
