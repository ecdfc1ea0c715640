#pragma once

#include <memory>

#include "model/inverse_problem.hpp"

namespace infem {

/// Linearizes at a parameter that an optimiser once reached step by step. If a nonlinear solve fails there without a
/// guess, it walks there from the prior's mean. Throws the first SolveError if that fails too. Collective.
[[nodiscard]] std::shared_ptr<const Linearization> approach(const InverseProblem& problem, const Vector& parameter,
                                                            double tolerance = full_accuracy);

}  // namespace infem
