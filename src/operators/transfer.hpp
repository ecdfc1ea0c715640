#pragma once

#include <memory>

#include "operators/field_space.hpp"
#include "operators/operator.hpp"

namespace infem {

/// Interpolation at the nodes of `fine`, from another order on the same mesh or from the next coarser mesh.
std::unique_ptr<Transfer> make_transfer(const FieldSpace& coarse, const FieldSpace& fine, Precision precision);

}  // namespace infem
