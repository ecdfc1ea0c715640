#pragma once

#include <memory>

#include "operators/field_space.hpp"
#include "operators/sparse_matrix.hpp"

namespace infem {

/// Interpolation at the nodes of `fine`, from another order on the same mesh or from the next coarser mesh.
std::unique_ptr<Transfer> make_transfer(const FieldSpace& coarse, const FieldSpace& fine, Precision precision);
/// `matrix` takes the stored coarse entries to the owned fine ones.
std::unique_ptr<Transfer> make_transfer(std::unique_ptr<const DeviceRows> matrix,
                                        std::unique_ptr<const DeviceRows> transpose);

}  // namespace infem
