#include "base/printable.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

namespace infem {
namespace {

bool is_control(char32_t code) {
  const bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return (code < 0x20 && code != '\n') || (code >= 0x7f && code < 0xa0) || reorders_text;
}

/// The bytes of the character that starts `text`; 0 if it is malformed or a control.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return is_control(lead) ? 0 : 1;
  if (length == 1 || length > std::min<std::size_t>(4, text.size())) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = (code << 6U) | (next & 0x3f);
  }
  constexpr std::array<char32_t, 5> shortest = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_valid = code >= shortest[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  return is_valid && !is_control(code) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length > 0) {
      shown += text.substr(0, length);
    } else {
      shown += text.front() == '\t' ? " " : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

}  // namespace infem
