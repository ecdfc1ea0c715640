#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace infem::report {

/// A piece of a page. Any string that becomes one is escaped, so users' text cannot turn into markup.
class Html {
 public:
  /// Longer texts are cut.
  static constexpr std::size_t most_text_bytes = 2000;

  Html() = default;
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}
  /// Only for what the program itself has composed.
  static Html trusted(std::string markup);

  [[nodiscard]] const std::string& markup() const { return markup_; }
  [[nodiscard]] bool empty() const { return markup_.empty(); }
  Html& operator+=(const Html& more);
  friend Html operator+(Html first, const Html& second) { return std::move(first += second); }
  friend std::string_view format_as(const Html& piece) { return piece.markup_; }

 private:
  std::string markup_;
};

template <class T>
using Shown = std::conditional_t<std::is_arithmetic_v<T> && !std::is_same_v<T, char>, T, Html>;

/// `pattern` is markup, and the arguments are numbers, text or further pieces.
template <class... Arguments>
Html html(fmt::format_string<Shown<Arguments>...> pattern, const Arguments&... arguments) {
  return Html::trusted(fmt::format(pattern, Shown<Arguments>(arguments)...));
}

/// At most so many bytes of `text`, in whole characters, and an ellipsis if that is not all.
std::string shortened(std::string_view text, std::size_t bytes);
/// With a true minus sign, and a dash for NaN.
std::string number(double value, int digits = 4);
/// To the second digit of `error`.
std::string rounded(double value, double error);
/// Such as "1.234 ± 0.056".
std::string with_error(double value, double error);

/// Columns that are empty in every row are left out.
class Table {
 public:
  static constexpr std::size_t most_rows = 40;

  /// The first `text_columns` are set flush left, and the others as numbers.
  explicit Table(std::vector<std::string> headings, std::size_t text_columns = 1)
      : headings_(std::move(headings)), text_columns_(text_columns) {}
  void add(std::vector<Html> cells);
  /// Empty without rows.
  [[nodiscard]] Html finish() const;

 private:
  std::vector<std::string> headings_;
  std::size_t text_columns_, count_ = 0;
  std::vector<std::vector<Html>> rows_;
};

/// A bar within a table, filled to `share`.
Html meter(double share);
/// A row of a list of facts, which `facts` closes.
Html fact(const Html& name, const Html& value);
// These give nothing for an empty `content`.
Html facts(const Html& content);
Html figures(const Html& content);
Html remark(const Html& content);

}  // namespace infem::report
