#pragma once

#include "model/inverse_problem.hpp"

// What a prior has besides its Gaussian. For a Gaussian one these cost nothing. All are collective.
namespace infem {

[[nodiscard]] bool is_within_bounds(const Prior& prior, const Vector& parameter);

/// Mirrored at the bounds, and not cut off: from a corner of k bounds, only one proposal in 2^k would lead inside.
[[nodiscard]] Vector mirrored_into_bounds(const Prior& prior, Vector parameter);

/// The prior's term of the cost less that of its Gaussian stand-in. Adds the derivative to `gradient` unless that is
/// null.
double term_beyond_gaussian(const Prior& prior, const Vector& parameter, Vector* gradient);

}  // namespace infem
