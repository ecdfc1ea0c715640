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
  /// How the coefficients of one part of the pattern are made.
  struct Coefficients {
    PointFunction at_points;
    std::shared_ptr<const AveragingKernel> condense{};  // null if the part keeps the integral's rule
    std::size_t uncondensed_count = 0;
  };

  /// `stored` holds the part's coefficients, on the reference cell.
  void add_coefficients(const std::vector<form::Expr>& stored, const FormSpaces& spaces, const FieldSpace& space,
                        OperatorPattern::Part& part);

  GhostedFields ghosted_;
  std::vector<Coefficients> coefficients_;
  std::shared_ptr<const OperatorPattern> pattern_;
};

}  // namespace infem
