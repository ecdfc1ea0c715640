#pragma once

#include <_hypre_parcsr_mv.h>

#include <memory>

#include "operators/sparse_matrix.hpp"

namespace infem {

struct DestroyHypreMatrix {
  void operator()(hypre_ParCSRMatrix* matrix) const { hypre_ParCSRMatrixDestroy(matrix); }
};
using HypreMatrix = std::unique_ptr<hypre_ParCSRMatrix, DestroyHypreMatrix>;

/// Consumes `matrix`, since at high order two copies of it are the peak of the memory. Collective.
HypreMatrix to_hypre(HostMatrix matrix);
/// Collective.
HostMatrix from_hypre(const hypre_ParCSRMatrix& source, const Communicator& communicator);

}  // namespace infem
