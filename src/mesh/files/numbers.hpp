#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string_view>
#include <vector>

// Arrays of any stored type are held as doubles, which keep every index below 2^53 exact.
namespace infem::mesh_files {

struct NumberType {
  enum class Kind { real, signed_integer, unsigned_integer };
  Kind kind;
  int bytes;  ///< 4 or 8; for integers also 1 or 2

  [[nodiscard]] bool integer() const { return kind != Kind::real; }
};

template <class T>
T decode(std::string_view bytes, std::endian order) {
  std::array<char, sizeof(T)> copy{};
  std::copy_n(bytes.begin(), sizeof(T), copy.begin());
  if (order != std::endian::native) std::ranges::reverse(copy);
  return std::bit_cast<T>(copy);
}

[[nodiscard]] std::vector<double> decode_numbers(std::string_view bytes, NumberType type, std::endian order);

/// Whether `value` is a whole number in [0, end).
inline bool is_index(double value, double end) { return value >= 0 && value < end && value == std::floor(value); }

}  // namespace infem::mesh_files
