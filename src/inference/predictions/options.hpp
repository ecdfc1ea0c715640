#pragma once

#include <cstdint>
#include <vector>

namespace infem {

struct ForecastOptions {
  int order = 2;      ///< of the expansion: 1 or 2
  int rank = 24;      ///< directions in which the second derivative is taken exactly, each for one Hessian action
  int samples = 100;  ///< for Monte Carlo, each for one forward solve; 0 for none
  std::vector<double> levels = {0.025, 0.25, 0.5, 0.75, 0.975};  ///< of the quantiles, ascending
  std::uint64_t key = 1;

  static constexpr int least_samples = 10;
};

}  // namespace infem
