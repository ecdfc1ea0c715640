#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/random.hpp"

namespace infem::test {

class RandomChoices {
 public:
  explicit RandomChoices(std::uint64_t seed) : seed_(seed) {}

  std::size_t below(std::size_t bound) { return random_key(seed_, counter_++) % bound; }
  std::string pick(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }

  /// With a few slips of the hand.
  std::string damaged(std::string text) {
    constexpr std::string_view keys = "\"'[]{}=.,;:#\\ \n\t-+_019exTZ\xE2\xA0";
    for (std::size_t slips = 1 + below(3); slips > 0; --slips) {
      const std::size_t at = below(text.size() + 1);
      text.erase(at, below(3));
      text.insert(at, below(3), keys[below(keys.size())]);
    }
    return text;
  }

 private:
  std::uint64_t seed_;
  std::uint64_t counter_ = 0;
};

}  // namespace infem::test
