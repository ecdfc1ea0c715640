#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace infem {

struct CardChoice {
  std::size_t index;    ///< in the rank's own list
  std::size_t sharers;  ///< the ranks on that card, this one included
};

/// Spreads the ranks of a node over its cards. `visible[rank]` names the cards that a rank sees, at least one. Ranks
/// that all see the same cards take them in turn; otherwise those with the least choice choose first.
std::vector<CardChoice> choose_cards(const std::vector<std::vector<std::string>>& visible);

}  // namespace infem
