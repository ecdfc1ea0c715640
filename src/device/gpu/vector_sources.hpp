#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "device/device.hpp"

// The sources of the vector kernels, in every precision, and the sizes that they are compiled for.
namespace infem::vector_sources {

constexpr std::size_t threads = 256;  ///< in a block; a power of 4
constexpr std::size_t depth = 4;      ///< entries that a thread has in flight
constexpr std::size_t most_xs = 32;   ///< vectors in one launch
constexpr std::size_t most_ys = 8;

const std::string& entrywise();
const std::string& reductions();

/// The name of a kernel that writes `result` from `source`; most kernels have just one precision.
std::string kernel_name(std::string_view stem, Precision result, Precision source);

}  // namespace infem::vector_sources
