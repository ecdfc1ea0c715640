#pragma once

#include <vector>

#include "form/expression.hpp"
#include "operators/kernels.hpp"

namespace infem {

/// The matrix of a bilinear density at a point, as numbers times as few stored expressions as will do.
struct PointMatrix {
  std::vector<form::Expr> stored;
  std::vector<BilinearTerm> terms;
};

// The slots of the terms are places in `trial` and `test`.
PointMatrix point_matrix(const form::Expr& density, const std::vector<form::Symbol>& trial,
                         const std::vector<form::Symbol>& test, bool symmetric);
/// With one term for each entry. It may store more, but is far quicker to find.
PointMatrix entrywise_point_matrix(const form::Expr& density, const std::vector<form::Symbol>& trial,
                                   const std::vector<form::Symbol>& test);

}  // namespace infem
