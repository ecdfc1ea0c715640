#pragma once

#include <string>

#include "infem/errors.hpp"
#include "operators/systems/system_form.hpp"

namespace infem {

/// No other solver would do better.
class SingularSystem final : public SolveError {
 public:
  /// With no more known than that.
  SingularSystem();
  /// The equations leave something of `field` free, perhaps just a constant.
  SingularSystem(const FieldUnknowns& field, bool by_a_constant);
};

/// A scaled system that amplifies a load by more than this is singular but for round-off.
constexpr double singular_growth = 2e14;

/// The error for a system that annuls a vector. `scaled` has its owned entries, field after field, and `factors` takes
/// them to the fields' units. Collective.
SingularSystem singular_along(const SystemForm& form, const std::vector<double>& scaled,
                              const std::vector<double>& factors);

}  // namespace infem
