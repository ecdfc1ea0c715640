#include "study/text/words.hpp"

#include <fmt/format.h>

#include <cmath>

namespace infem {

std::string row(std::string_view label, std::string_view text) { return fmt::format("{:<11} {}\n", label, text); }

std::string format_duration(double seconds) {
  if (seconds < 59.95) return fmt::format("{:.{}f} s", seconds, seconds < 9.995 ? 2 : 1);
  const auto whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

}  // namespace infem
