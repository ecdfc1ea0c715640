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
  DirectSystem(const SystemOperator& system, const SystemStructure& structure, AnalysisCache& cache);

  /// Collective.
  [[nodiscard]] std::vector<Vector> solve(std::span<const Vector> loads, bool transposed) const;

 private:
  // These are of the scaled system.
  [[nodiscard]] std::vector<std::vector<double>> refined_solutions(const std::vector<std::vector<double>>& loads,
                                                                   bool transposed) const;
  /// Turns `b` into the residual. Returns the largest share that one of its entries has of the terms that it sums.
  double subtract_product(std::vector<double>& b, const std::vector<double>& x, bool transposed) const;
  void require_regular(const SystemForm& form) const;

  HostMatrix matrix_;
  std::vector<double> row_factors_, column_factors_;
  std::unique_ptr<Factorization> factors_;
};

}  // namespace infem
