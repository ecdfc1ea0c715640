#include "study/input/number_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <span>
#include "infem/errors.hpp"
#include "study/input/csv/numbers.hpp"
#include "study/input/text_file.hpp"

namespace infem {

NumberWords::NumberWords(const std::filesystem::path& path)
    : file_(path.string()), text_(read_text_file(path, max_mebibytes)) {
  if (peek().starts_with("sep=")) take();
}

std::string_view NumberWords::peek() {
  constexpr std::string_view gaps = " \t\n,;\"#";
  while (offset_ < text_.size() && gaps.find(text_[offset_]) != std::string_view::npos) {
    if (text_[offset_] == '\n') ++line_;
    offset_ = text_[offset_] == '#' ? std::min(text_.find('\n', offset_), text_.size()) : offset_ + 1;
  }
  const std::string_view rest = std::string_view(text_).substr(offset_);
  return rest.substr(0, rest.find_first_of(gaps));
}

std::string_view NumberWords::take() {
  const std::string_view word = peek();
  offset_ += word.size();
  return word;
}

double NumberWords::number() {
  const std::string_view word = take();
  if (word.empty()) fail("the file ends where a number is expected");
  if (const auto value = csv::parse_number(word).with_decimal_point) return *value;
  if (lower_case(word) == "nan") return NAN;
  fail(fmt::format("expected a finite number, but found {}", excerpt(word)));
}

void NumberWords::fail(std::string_view message) const {
  throw InputError(fmt::format("{}:{}: {}", file_, line_, message));
}

std::vector<double> read_symmetric_matrix(const std::filesystem::path& path) {
  NumberWords words(path);
  std::vector<double> entries;
  std::size_t size = 0, rows = 0;
  for (; !words.peek().empty(); ++rows) {
    const std::size_t line = words.line(), first = entries.size();
    const auto fail = [&](const std::string& message) {
      throw InputError(fmt::format("{}:{}: {}", path.string(), line, message));
    };
    while (!words.peek().empty() && words.line() == line) entries.push_back(words.number());
    if (std::ranges::any_of(std::span(entries).subspan(first), [](double x) { return std::isnan(x); })) {
      fail("every entry of the matrix must be a number");
    }
    if (rows == 0) size = entries.size();
    if (rows == size) fail(fmt::format("the matrix must be square, but it has more rows than its {} columns", size));
    if (entries.size() - first != size) {
      fail(fmt::format("this row has {} numbers, but the first has {}; write them with decimal points",
                       entries.size() - first, size));
    }
    for (std::size_t column = 0; column <= rows; ++column) {
      const double own = entries[first + column], mirrored = entries[column * size + rows];
      if (std::abs(own - mirrored) <= 1e-12 * std::abs(entries[first + rows] + entries[column * size + column]))
        continue;
      fail(fmt::format(
          "the matrix must be symmetric, but [{0}][{1}] is {2} and [{1}][{0}] is {3}; a comma counts as a separator",
          rows, column, own, mirrored));
    }
  }
  if (rows != size || size == 0)
    words.fail(fmt::format("expected a square matrix, but found {} rows of {}", rows, size));
  return entries;
}

}  // namespace infem
