#pragma once

#include <span>

#include "inference/sampling/sampler.hpp"
#include "study/chains/chain_file.hpp"

// From finished chains to their summary. These make no MPI call.
namespace infem {

/// Sets the statistics and the thinned draws of each trace.
void describe_traces(const ChainFile& file, McmcSummary& summary);

/// Sets all else that follows from the traces' statistics and the chains' tallies, the doubts included.
void judge_chains(std::span<const ChainState> states, McmcSummary& summary);

}  // namespace infem
