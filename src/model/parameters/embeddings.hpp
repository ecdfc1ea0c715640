#pragma once

#include <vector>

#include "model/given/selection.hpp"
#include "operators/linear_map.hpp"

// Maps from a parameter's unknowns into a larger space. Each function is collective.
namespace infem {

struct Embedding {
  std::shared_ptr<const Layout> layout;  ///< of the unknowns
  std::vector<LinearMap> steps;          ///< applied in this order
};

/// From one value for each component and region, regions fastest, to `space`, of order 0. The first rank owns them.
Embedding region_embedding(const FieldSpace& space, const std::vector<std::int32_t>& regions,
                           std::int32_t region_count);

/// The owned entries of `space` on these faces, ascending.
std::vector<std::int32_t> entries_on(const Space& space, const Faces& faces);
Embedding entry_embedding(const FieldSpace& space, const std::vector<std::int32_t>& entries);

/// Interpolation from a space on a coarser level of the same mesh, by any number of levels and of any order.
LinearMap prolongation(const FieldSpace& coarse, const FieldSpace& fine);

}  // namespace infem
