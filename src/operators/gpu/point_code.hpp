#pragma once

#include <set>
#include <string>
#include <vector>

#include "operators/kernels.hpp"

namespace infem::gpu {

/// A point function as statements for kernels/cell_pass.cl, from `in` to `out`. They hold only operations and indices:
/// the numbers arrive at run time, so one program serves every mesh size and every level of multigrid.
struct PointCode {
  struct Input {
    int field, slot;
  };
  std::vector<Input> inputs;
  int output_count = 0;
  std::vector<int> test_slots;  ///< of each output; empty if they are stored
  int coefficient_count = 0;    ///< stored for each point
  std::vector<double> numbers;
  std::vector<std::string> statements;
  std::set<std::string> functions;  ///< the definitions of those that the statements call
};

PointCode point_code(const FormPlan& plan);
PointCode point_code(const BilinearPlan& plan);

}  // namespace infem::gpu
