#include "device/gpu/card_choice.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace infem {

std::vector<CardChoice> choose_cards(const std::vector<std::vector<std::string>>& visible) {
  std::vector<std::size_t> ranks(visible.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::stable_sort(ranks, {}, [&](std::size_t rank) { return visible[rank].size(); });
  std::map<std::string, std::size_t> load;
  std::vector<CardChoice> choices(visible.size());
  for (const std::size_t rank : ranks) {
    const auto card = std::ranges::min_element(visible[rank], {}, [&](const std::string& name) { return load[name]; });
    ++load[*card];
    choices[rank].index = card - visible[rank].begin();
  }
  for (const std::size_t rank : ranks) choices[rank].sharers = load[visible[rank][choices[rank].index]];
  return choices;
}

}  // namespace infem
