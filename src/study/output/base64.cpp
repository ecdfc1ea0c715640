#include "study/output/base64.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace infem {
namespace {

constexpr auto digit_pairs = [] {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<std::array<char, 2>, 4096> pairs{};
  for (std::size_t bits = 0; bits < pairs.size(); ++bits) pairs[bits] = {digits[bits / 64], digits[bits % 64]};
  return pairs;
}();

void encode_group(std::string_view bytes, char* text) {
  const auto byte = [&](int i) { return std::uint32_t{static_cast<std::uint8_t>(bytes[i])}; };
  const std::uint32_t bits = byte(0) << 16U | byte(1) << 8U | byte(2);
  std::memcpy(text, digit_pairs[bits >> 12U].data(), 2);
  std::memcpy(text + 2, digit_pairs[bits & 4095U].data(), 2);
}

}  // namespace

std::string base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  char* digits = text.data();
  for (; bytes.size() >= 3; bytes.remove_prefix(3), digits += 4) encode_group(bytes, digits);
  if (bytes.empty()) return text;
  std::array<char, 3> last{};
  std::ranges::copy(bytes, last.begin());
  encode_group({last.data(), last.size()}, digits);
  std::fill(digits + bytes.size() + 1, digits + 4, '=');
  return text;
}

}  // namespace infem
