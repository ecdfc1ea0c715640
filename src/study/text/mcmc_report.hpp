#pragma once

#include <string>

#include "study/chains/mcmc_summary.hpp"

namespace infem {

/// Lines for the closing report.
[[nodiscard]] std::string mcmc_report(const McmcSummary& mcmc);

}  // namespace infem
