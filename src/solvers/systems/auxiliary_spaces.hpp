#pragma once

#include <memory>

#include "mesh/families/vector_space.hpp"
#include "operators/sparse_matrix.hpp"

namespace infem {

/// hypre's AMS and ADS (Hiptmair and Xu, 2007), which correct a field in H(curl) or H(div) from potentials and from
/// vectors in H1. They run on the host alone.
class AuxiliarySpaces {
 public:
  /// Collective.
  explicit AuxiliarySpaces(const VectorSpace& space);

  /// One symmetric cycle for a matrix with a positive diagonal. Collective.
  [[nodiscard]] std::shared_ptr<const Operator> make_cycle(HostMatrix matrix) const;

  /// H(div) in 2D is H(curl) turned by a right angle.
  static bool takes_ads(const VectorSpace& space) {
    return space.family() == Family::hdiv && space.mesh()->dimension == 3;
  }

 private:
  struct Maps;
  class Cycle;

  std::shared_ptr<const Maps> maps_;
};

}  // namespace infem
