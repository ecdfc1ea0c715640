#pragma once

#include <functional>
#include <string>
#include <vector>

#include "infem/answers.hpp"
#include "inference/laplace.hpp"

// How much the data have told. All is collective.
namespace infem {

[[nodiscard]] Information information_of(const LaplacePosterior& posterior);

/// The eigenvector with the sign of the data's pull on the prior's mean, which no hardware changes.
[[nodiscard]] Vector oriented_eigenvector(const LaplacePosterior& posterior, std::size_t pair);

/// How to integrate over each parameter.
struct ParameterMeasure {
  std::function<Vector(const Vector&)> apply_mass;
  std::vector<std::string> names;
  std::vector<Vector> parts;  ///< for each of several parameters: 1 at its unknowns, and 0 at the others
};

struct VarianceSpread {
  VarianceFields fields;
  std::vector<VarianceTrace> traces;
};

/// The variance fields with their integrals. `exact_traces` costs a product with the prior's covariance for each
/// unknown; else they take the fields' samples, or a few of their own.
[[nodiscard]] VarianceSpread variance_spread(const LaplacePosterior& posterior, const ParameterMeasure& measure,
                                             VarianceFieldOptions options, bool exact_traces,
                                             Reporter& reporter = Reporter::silent());

}  // namespace infem
