#pragma once

#include <string>
#include <vector>

#include "operators/integral.hpp"
#include "operators/stored_operator.hpp"

namespace infem {

/// Integrals that are linear in a trial and a test field of one space. The operator is applied thousands of times, so
/// its coefficients are stored, as few numbers at a point as its structure allows: one for diffusion in a box.
class BilinearForm {
 public:
  BilinearForm(const std::vector<Integral>& integrals, const FormSpaces& spaces, const std::string& trial,
               const std::string& test, std::shared_ptr<const Constraints> constraints);

  [[nodiscard]] const std::shared_ptr<const OperatorPattern>& pattern() const { return pattern_; }
  /// The operator at these values of the other fields. Collective.
  [[nodiscard]] StoredOperator at(const FieldValues& values) const;

 private:
  GhostedFields ghosted_;
  std::vector<PointFunction> coefficients_;  // one for each part of the pattern
  std::shared_ptr<const OperatorPattern> pattern_;
};

}  // namespace infem
