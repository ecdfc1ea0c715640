#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "mesh/families/facets.hpp"
#include "operators/systems/field_unknowns.hpp"

namespace infem {

/// A Lagrange space whose entries are combinations of a field's unknowns: its carrier, or that one's mirror image.
struct Reach {
  std::shared_ptr<const Space> space;
  std::shared_ptr<const GlobalRows> rows;  ///< for each entry; null if the entries are the unknowns
};

Reach reach_of_carrier(const FieldUnknowns& field);
/// Of the images across the reference face `face`, which are in `space`. Collective.
Reach reach_of_images(const Reach& carrier, const Facets& facets, int face, std::shared_ptr<const Space> space);

/// What one cell reaches through one space or several. It keeps its memory from cell to cell.
struct CellUnknowns {
  std::vector<std::int64_t> numbers;  ///< global, ascending
  std::vector<LocalEntry> weights;    ///< the rows are the cell's entries, space by space; the columns are in `numbers`

  void find(std::span<const Reach> reaches, std::int32_t cell);
};

}  // namespace infem
