#pragma once

#include <vector>

#include "solvers/systems/matrix_algebra.hpp"
#include "solvers/systems/system_structure.hpp"

namespace infem {

/// [field][owned unknown]
using FieldArrays = std::vector<std::vector<double>>;

/// Factors for the rows and the columns of a system that bring its diagonal blocks and its Schur complements to order
/// 1. The scaled system is the same in any units of the fields and of their equations. A symmetric one stays so.
struct SystemScaling {
  /// `magnitudes` has the size of each row of the diagonal blocks, and zeros where there is none. Of `blocks`, only
  /// those off the diagonal are read. Collective.
  SystemScaling(const SystemForm& form, const SystemStructure& structure, const HostBlocks& blocks,
                FieldArrays magnitudes);

  FieldArrays rows, columns;
};

/// The size of each diagonal entry of `left` D² `right`, where D has these factors. Collective.
std::vector<double> product_magnitudes(const HostMatrix& left, const std::vector<double>& factors,
                                       const HostMatrix& right);

}  // namespace infem
