#pragma once

#include <span>

#include "model/survey/survey.hpp"

namespace infem {

/// Throws as `StableStep` does if the scheme is explicit and the step too long for one of these experiments. The first
/// call looks at all of them, so that its advice holds for all. Collective.
void require_stable_step(const Survey& survey, const FieldValues& parameters, std::span<const int> experiments);

}  // namespace infem
