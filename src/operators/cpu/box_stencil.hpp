#pragma once

#include <memory>

#include "operators/sparse_matrix.hpp"
#include "operators/stored_operator.hpp"

namespace infem::cpu {

/// A scalar operator of order 1 on a box whose coefficients are the same in every cell, and in every face of a side, as
/// a stencil over this rank's stored entries. It streams no coefficients and scatters nothing. It only overwrites, in
/// the operator's precision. Null for any other operator.
std::unique_ptr<const DeviceRows> make_box_stencil(const StoredOperator& stored);

}  // namespace infem::cpu
