#pragma once

#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>

namespace infem {

/// The integer that the environment variable `name` starts with.
inline std::optional<int> environment_integer(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  const std::string_view text(value);
  int number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

}  // namespace infem
