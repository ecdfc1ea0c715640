#pragma once

#include <memory>
#include <utility>

#include "operators/field_space.hpp"
#include "operators/sparse_matrix.hpp"

namespace infem::cpu {

/// Interpolation from order 1 on a box to order 2 or to the refined box, line by line, and its transpose. The first
/// adds to the owned fine entries, and the second overwrites the stored coarse ones; both keep one precision and take
/// no sequel. Null for any other spaces.
std::pair<std::unique_ptr<const DeviceRows>, std::unique_ptr<const DeviceRows>> make_box_interpolation(
    const FieldSpace& coarse, const FieldSpace& fine);

}  // namespace infem::cpu
