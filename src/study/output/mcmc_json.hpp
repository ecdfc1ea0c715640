#pragma once

#include <nlohmann/json_fwd.hpp>

#include "study/chains/mcmc_summary.hpp"

namespace infem {

/// The key `mcmc` of summary.json, but for the work of its stage.
[[nodiscard]] nlohmann::ordered_json mcmc_json(const McmcSummary& mcmc);

/// What the chains add to the run's probe of that number.
[[nodiscard]] nlohmann::ordered_json mcmc_probe_json(const McmcSummary& mcmc, std::size_t probe);

}  // namespace infem
