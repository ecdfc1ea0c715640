#pragma once

#include <memory>
#include <vector>

#include "operators/integral.hpp"

namespace infem {

class Mirrors;

/// An integral over faces between cells, whose density may hold each field on either side. A field without a side is
/// taken on side a, out of which the normal points. Every rank lists the same integrals.
struct FacetIntegral {
  form::Expr density;
  std::shared_ptr<const Mirrors> mirrors;
  int face;       ///< of the reference cell on side a
  Domain domain;  ///< the cells on side a, all with that face
  int degree;
};

}  // namespace infem
