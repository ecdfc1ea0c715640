#include "form/lexer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <utility>

#include "infem/errors.hpp"

namespace infem::form {
namespace {

/// Characters shown on either side of a fault.
constexpr std::size_t excerpt_reach = 50;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_in_name(char c) { return is_letter(c) || is_digit(c); }

struct Character {
  std::uint32_t code;  ///< the code point, or the byte if it starts no UTF-8 sequence
  std::size_t size;
  bool is_printable;
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  const Character byte{lead, 1, lead >= ' ' && lead <= '~'};
  if (size < 2 || size > 4 || size > text.size()) return byte;
  std::uint32_t code = lead & (0x7fU >> size);
  for (const char next : text.substr(1, size - 1)) {
    if (std::countl_one(static_cast<unsigned char>(next)) != 1) return byte;
    code = code << 6U | (static_cast<unsigned char>(next) & 0x3fU);
  }
  constexpr std::array<std::uint32_t, 3> lowest{0xa0, 0x800, 0x10000};
  return {code, size, code >= lowest.at(size - 2) && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff)};
}

/// The first `excerpt_reach` characters of `text`, with a space for each that cannot be shown.
std::string printable(std::string_view text) {
  std::string shown;
  for (std::size_t count = 0; count < excerpt_reach && !text.empty(); ++count) {
    const Character character = first_character(text);
    shown += character.is_printable ? text.substr(0, character.size) : " ";
    text.remove_prefix(character.size);
  }
  return text.empty() ? shown : shown + "...";
}

/// What to write for a habit from another language, or for a character that came with pasted text.
std::string_view advice(std::string_view text) {
  static constexpr auto known = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"**", "write a power as a^b"},
      {"==", "there is no test for equality, since round-off would decide it; write abs(a - b) < 1e-9"},
      {"!=", "there is no test for inequality, since round-off would decide it; write abs(a - b) > 1e-9"},
      {"=", "an expression holds no equation; move every term to one side, or compare with < <= > >="},
      {"&", "write \"and\""},
      {"|", "write \"or\", or abs(a) for an absolute value"},
      {"{", "group with ( ), and write a vector as [a, b]"},
      {"\u2212", "write the ASCII minus sign -"},
      {"\u2010", "write the ASCII minus sign -"},
      {"\u2011", "write the ASCII minus sign -"},
      {"\u2012", "write the ASCII minus sign -"},
      {"\u2013", "write the ASCII minus sign -"},
      {"\u2014", "write the ASCII minus sign -"},
      {"\u00d7", "write *"},
      {"\u00b7", "write * or dot(a, b)"},
      {"\u00b2", "write ^2"},
      {"\u03c0", "write pi"},
      {"\u2264", "write <="},
      {"\u2265", "write >="},
      {"\u00a0", "write an ordinary space"},
  });
  const auto* const entry =
      std::ranges::find_if(known, [text](const auto& pair) { return text.starts_with(pair.first); });
  return entry == known.end() ? "" : entry->second;
}

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && is_letter(text.front()) && std::ranges::all_of(text, is_in_name);
}

std::string in_quotes(std::string_view text) { return '"' + printable(text) + '"'; }

Lexer::Lexer(std::string_view text, std::string origin, std::string note)
    : text_(text), origin_(std::move(origin)), note_(std::move(note)), next_(scan(0)) {}

Token Lexer::take() { return std::exchange(next_, scan(next_.offset + next_.text.size())); }

bool Lexer::accept(std::string_view text) {
  if (next_.text != text) return false;
  take();
  return true;
}

void Lexer::fail(std::size_t offset, std::string_view message) const {
  // Scanning stops at the first character outside ASCII, so before `offset` a byte is a column.
  std::string_view before = text_.substr(0, offset);
  const auto line = std::ranges::count(before, '\n') + 1;
  before.remove_prefix(before.rfind('\n') + 1);
  const std::string place = text_.find('\n') == std::string_view::npos
                                ? fmt::format("column {}", before.size() + 1)
                                : fmt::format("line {} of the expression, column {}", line, before.size() + 1);
  const std::string lead = before.size() > excerpt_reach
                               ? "..." + printable(before.substr(before.size() - excerpt_reach))
                               : printable(before);
  const std::string rest = printable(text_.substr(offset, text_.find('\n', offset) - offset));
  throw InputError(
      fmt::format("{}: {}: {}\n  {}{}\n  {:>{}}{}", origin_, place, message, lead, rest, '^', lead.size() + 1, note_));
}

Token Lexer::scan(std::size_t offset) const {
  const std::size_t start = text_.find_first_not_of(" \t\r\n", offset);
  if (start == std::string_view::npos) return {Token::Kind::end, "", offset};
  const std::string_view rest = text_.substr(start);
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) return scan_number(start);
  if (!is_letter(rest[0])) return scan_punctuation(start);
  return {Token::Kind::name, {rest.begin(), std::ranges::find_if_not(rest, is_in_name)}, start};
}

Token Lexer::scan_number(std::size_t offset) const {
  const char* const first = text_.data() + offset;
  const char* const last = text_.data() + text_.size();
  double number = 0;
  const auto [end, error] = std::from_chars(first, last, number);
  const std::string_view word(first, std::find_if(end, last, [](char c) { return !is_in_name(c) && c != '.'; }));
  if (word.size() != static_cast<std::size_t>(end - first)) {
    fail(offset, in_quotes(word) + " is not a number; write numbers as 2, 0.5 or 1.5e-3, and products as 2*x");
  }
  if (error != std::errc()) {
    fail(offset, in_quotes(word) + " is out of range; numbers reach from about 1e-308 to 1e308 in size");
  }
  return {Token::Kind::number, word, offset, number};
}

Token Lexer::scan_punctuation(std::size_t offset) const {
  const std::string_view rest = text_.substr(offset);
  const std::string_view two = rest.substr(0, 2);
  if (two == "<=" || two == ">=") return {Token::Kind::punctuation, two, offset};
  if (two != "**" && std::string_view("+-*/^()[],<>").find(rest[0]) != std::string_view::npos) {
    return {Token::Kind::punctuation, rest.substr(0, 1), offset};
  }
  const Character character = first_character(rest);
  std::string found = in_quotes(two == "**" || two == "==" || two == "!=" ? two : rest.substr(0, character.size));
  if (!character.is_printable) {
    found = fmt::format("byte 0x{:02X}", static_cast<unsigned char>(rest[0]));
  } else if (character.size > 1) {
    found += fmt::format(" (U+{:04X})", character.code);
  }
  const std::string_view remedy = advice(rest);
  fail(offset, fmt::format("unexpected {}; {}", found, remedy.empty() ? "it is no part of an expression" : remedy));
}

}  // namespace infem::form
