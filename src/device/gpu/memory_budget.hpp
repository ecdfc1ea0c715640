#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace infem {

/// How much of a card a rank may use.
struct MemoryBudget {
  double fraction = 1;    ///< of the card's free memory, for all its ranks together
  std::size_t bytes = 0;  ///< for each rank; if not 0, it stands in place of the fraction

  /// Reads "0.5", "50%", "4GiB" or "500 MB"; an empty text is all that is free. Throws InputError.
  static MemoryBudget parse(std::string_view text);

  /// The bytes of one of `ranks` ranks. Some of `free_bytes` is always left to the driver, for code and stacks.
  [[nodiscard]] std::size_t share(std::size_t free_bytes, std::size_t ranks) const;
};

/// Such as "1.5 GiB".
std::string size_in_words(std::size_t bytes);

}  // namespace infem
