#pragma once

#include <array>
#include <string>
#include <string_view>

#include "study/store/fingerprint.hpp"

// Which changes to the settings a stored stage outlives.
namespace infem {

/// In the order of a run.
inline constexpr std::array<std::string_view, 8> stored_stages = {
    "setup", "map", "eigenpairs", "sensor_spread", "posterior", "gaussian_check", "predictions", "mcmc"};

/// Without the settings that only say what to compute and how. Any other is taken to describe the problem.
[[nodiscard]] Fingerprint problem_part(Fingerprint settings);

// These name the differences in words, and are empty if there is none.
[[nodiscard]] std::string changes_to_problem(const Fingerprint& earlier, const Fingerprint& now);
/// Those for which a run would drop the results of `stage`, and not merely add to them.
[[nodiscard]] std::string changes_that_replace(std::string_view stage, const Fingerprint& earlier,
                                               const Fingerprint& now);

}  // namespace infem
