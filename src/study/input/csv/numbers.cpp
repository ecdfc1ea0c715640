#include "study/input/csv/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <initializer_list>
#include <string>

#include "study/input/text_file.hpp"

namespace infem::csv {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Removes the first of `prefixes` that `text` starts with.
bool take(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

std::string_view take_sign(std::string_view& text) {
  if (take(text, {"-", "\u2212", "\u2013", "\u2011", "\u2010"})) return "-";
  take(text, {"+"});
  return "";
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<double> parse_with_marks(std::string_view text, std::string_view decimal, std::string_view thousands) {
  std::string plain(take_sign(text));
  const std::string_view leading = take_digits(text);
  plain += leading;
  const bool may_be_grouped = !leading.empty() && leading.size() <= 3 && leading.front() != '0';
  bool is_grouped = false;
  while (may_be_grouped && take(text, {thousands, " ", "\u00A0", "\u202F", "\u2009", "'", "’"})) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return std::nullopt;
    plain += group;
    is_grouped = true;
  }
  if (take(text, {decimal})) (plain += '.') += take_digits(text);
  if (!is_grouped && take(text, {"e", "E", "d", "D"})) {
    (plain += 'e') += take_sign(text);
    plain += take_digits(text);
  }
  double number = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  if (!text.empty() || error != std::errc() || end != plain.data() + plain.size()) return std::nullopt;
  return number;
}

}  // namespace

NumberMeanings parse_number(std::string_view cell) {
  return {parse_with_marks(cell, ".", ","), parse_with_marks(cell, ",", ".")};
}

bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 18> spellings = {"",     "na",  "n/a",  "n.a.",    "#n/a", "#nv",
                                                          "<na>", "nan", "-nan", "missing", "null", "none",
                                                          "-",    "--",  "–",    "—",       "?",    "."};
  return std::ranges::find(spellings, lower_case(cell)) != spellings.end();
}

bool starts_like_number(std::string_view cell) {
  if (cell.starts_with("1/")) return false;
  take_sign(cell);
  take(cell, {".", ","});
  return !cell.empty() && is_digit(cell.front());
}

}  // namespace infem::csv
