#pragma once

#include <vector>

#include "operators/sparse_matrix.hpp"
#include "operators/stored_operator.hpp"

namespace infem {

/// Sums the parts of an operator that are on faces and hold no derivative, such as Robin terms, into one sparse matrix
/// over a rank's stored entries. A box has six such parts, and a pass over each would cost more launches on a GPU, and
/// on coarse levels more time on a CPU, than the cells do.
class FaceMatrix {
 public:
  static bool takes(const OperatorPattern::Part& part);

  /// For the parts that it takes.
  explicit FaceMatrix(const OperatorPattern& pattern);

  [[nodiscard]] std::unique_ptr<const DeviceRows> assemble(const StoredOperator& stored) const;

 private:
  HostMatrix sparsity_;
  std::vector<std::int32_t> places_;  // of each contribution among the values, in the order in which they are visited
};

}  // namespace infem
