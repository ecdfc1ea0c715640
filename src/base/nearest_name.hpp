#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace infem {

/// The candidate that `word` is most likely a slip for: the fewest insertions, deletions, replacements and swaps of
/// neighbours away, letter case aside, and the first of equals. None if it differs in more than half of its letters.
std::optional<std::string> nearest_name(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace infem
