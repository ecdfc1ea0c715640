#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace infem {

enum class McmcKernel : std::uint8_t { pcn, gpcn, mala, hmc };

/// As the key `kernel` has it.
inline const char* name_of(McmcKernel kernel) {
  return std::array{"pcn", "gpcn", "mala", "hmc"}.at(static_cast<std::size_t>(kernel));
}

/// The table [mcmc].
struct McmcOptions {
  McmcKernel kernel = McmcKernel::gpcn;
  std::int64_t samples = 1000;  ///< kept, in each chain
  std::int64_t burn_in = 200;   ///< steps
  int chains = 4;
  int thin = 1;                     ///< steps for each kept sample
  std::optional<double> step_size;  ///< In (0, 1]. Without it each chain tunes its own during the burn-in.
  std::optional<double> target_acceptance;
  std::optional<int> leapfrog_steps;  ///< Of hmc. Without it, as many as make a quarter turn.
  bool delayed_acceptance = false;
  bool keep_parameter = false;      ///< Whether every unknown has a trace.
  std::optional<int> side_by_side;  ///< The most chains that run at once.
  std::uint64_t key = 0;            ///< of the random numbers

  [[nodiscard]] std::int64_t steps() const { return burn_in + samples * thin; }
  /// How many samples a chain has kept after so many steps.
  [[nodiscard]] std::int64_t kept_after(std::int64_t step) const {
    return step > burn_in ? (step - burn_in) / thin : 0;
  }
  [[nodiscard]] bool needs_laplace() const { return kernel != McmcKernel::pcn; }
  [[nodiscard]] bool needs_gradients() const { return kernel == McmcKernel::mala || kernel == McmcKernel::hmc; }
};

}  // namespace infem
