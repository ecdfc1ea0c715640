#pragma once

#include <span>
#include <string>
#include <vector>

#include "device/gpu/kernel.hpp"
#include "operators/gpu/point_code.hpp"

namespace infem::gpu {

/// An instance of kernels/cell_pass.cl, and what its launches need.
struct PassSource {
  std::string text;
  std::vector<double> numbers;
  int lanes = 0;     ///< cells in a block
  int sections = 0;  ///< threads for each
  int across = 0;
};

/// `test` is null if the outputs are stored. All the bases are at the same `points` points.
/// Throws ResourceError if one cell does not fit in a block.
PassSource pass_source(const PointCode& code, std::span<const FieldAccess> fields, const FieldAccess* test, int points,
                       Precision precision, const GpuLimits& limits);

}  // namespace infem::gpu
