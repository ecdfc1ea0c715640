#pragma once

#include "model/groups/dealer.hpp"
#include "model/reduced_problem.hpp"

namespace infem {

/// Gives each group about as many experiments, and keeps together those that share an operator. `copy` is this
/// group's, and `dealer` moves its parameters.
std::shared_ptr<const Division> divide_experiments(std::shared_ptr<const Discretization> copy,
                                                   std::shared_ptr<const Dealer> dealer);

}  // namespace infem
