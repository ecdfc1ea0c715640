#pragma once

#include <memory>
#include <vector>

#include "solvers/direct.hpp"
#include "solvers/systems/system_structure.hpp"

namespace infem {

/// The factors of a whole system, scaled so that its units cost no digits.
class DirectSystem {
 public:
  /// Throws SolveError if the system is singular, even if only to round-off. Collective.
  DirectSystem(const SystemOperator& system, const SystemStructure& structure);

  /// Collective.
  [[nodiscard]] Vector solve(const Vector& load, bool transposed) const;

 private:
  /// Of the scaled system, as are the two below.
  [[nodiscard]] std::vector<double> substitute(const std::vector<double>& b, bool transposed) const;
  /// Turns `b` into the residual. Returns the largest share that one of its entries has of the terms that it sums.
  double subtract_product(std::vector<double>& b, const std::vector<double>& x, bool transposed) const;
  void require_regular(const SystemForm& form) const;

  HostMatrix matrix_;
  std::vector<double> row_factors_, column_factors_;
  std::shared_ptr<const Layout> layout_;  // on the host
  std::unique_ptr<Factorization> factors_;
};

}  // namespace infem
