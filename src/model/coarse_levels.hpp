#pragma once

#include <memory>
#include <vector>

#include "model/coarse_description.hpp"
#include "model/reduced_problem.hpp"

namespace infem {

/// The levels below `finest`, which was built from `description`. One that cannot be built, say because a region
/// vanishes on its mesh, is left out, and none of them reports anything. Collective.
std::vector<CoarseLevel> make_coarse_levels(const ModelDescription& description,
                                            const std::shared_ptr<const Discretization>& finest,
                                            const std::shared_ptr<Device>& solves, const Readings& readings,
                                            LevelChoice choice = LevelChoice::all_worth_solving);

}  // namespace infem
