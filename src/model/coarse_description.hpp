#pragma once

#include <vector>

#include "model/description.hpp"

namespace infem {

enum class LevelChoice : std::uint8_t { all_worth_solving, next_of_any_size };

/// The same problem on the next coarser mesh, and with an only H1 state at a lower order: those of the two that exist
/// and are large enough to be worth solving, the better first. The first may prove impossible to build.
std::vector<ModelDescription> coarser_descriptions(const ModelDescription& fine, int ranks,
                                                   LevelChoice choice = LevelChoice::all_worth_solving);

/// What a Hessian action costs on `coarse`, roughly, as a part of one on `fine`.
double relative_cost(const ModelDescription& coarse, const ModelDescription& fine);

}  // namespace infem
