#include "device/gpu/memory_budget.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "infem/errors.hpp"

namespace infem {
namespace {

/// The bytes in a unit written in lower case. A bare letter is binary, as in Slurm.
std::optional<double> bytes_in(std::string_view unit) {
  if (unit == "b") return 1;
  const std::size_t prefix = unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit.front());
  if (prefix == std::string_view::npos) return std::nullopt;
  unit.remove_prefix(1);
  if (unit.empty() || unit == "ib") return std::pow(1024, prefix + 1);
  if (unit == "b") return std::pow(1000, prefix + 1);
  return std::nullopt;
}

}  // namespace

MemoryBudget MemoryBudget::parse(std::string_view text) {
  constexpr double most_bytes = 0x1p62;
  if (text.empty()) return {};
  double number = 0;  // stays 0 if there is none
  const char* end = std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), number).ptr;
  std::string unit(text.substr(end - text.data()));
  unit.erase(0, unit.find_first_not_of(' '));
  std::ranges::transform(unit, unit.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (unit.empty() || unit == "%") {
    const double fraction = unit.empty() ? number : number / 100;
    if (fraction > 0 && fraction <= 1) return {.fraction = fraction};
  } else if (const double bytes = number * bytes_in(unit).value_or(0); bytes >= 1 && bytes <= most_bytes) {
    return {.bytes = static_cast<std::size_t>(bytes)};
  }
  throw InputError(fmt::format(
      "--device-memory is \"{}\"; give a fraction above 0 and up to 1 (0.5, 50%) or a size with its unit (4GiB, 500MB)",
      text));
}

std::size_t MemoryBudget::share(std::size_t free_bytes, std::size_t ranks) const {
  constexpr std::size_t room_of_a_rank = std::size_t{512} << 20U;
  const std::size_t even_share = free_bytes / ranks;
  const std::size_t most = even_share - std::min(even_share / 16, room_of_a_rank);
  return std::min(most, bytes > 0 ? bytes : static_cast<std::size_t>(fraction * static_cast<double>(even_share)));
}

std::string size_in_words(std::size_t bytes) {
  constexpr std::array<std::string_view, 4> units = {"KiB", "MiB", "GiB", "TiB"};
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, units[unit]);
}

}  // namespace infem
