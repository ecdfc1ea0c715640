#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace infem {

/// A text of numbers and a few keywords between blanks, commas or semicolons, with comments from # on.
class NumberWords {
 public:
  static constexpr std::size_t max_mebibytes = 1024;

  /// Throws InputError, like the methods.
  explicit NumberWords(const std::filesystem::path& path);

  /// Empty at the end.
  [[nodiscard]] std::string_view peek();
  std::string_view take();
  /// It may be NaN, but not infinite.
  double number();
  [[nodiscard]] std::size_t line() const { return line_; }
  [[noreturn]] void fail(std::string_view message) const;

 private:
  std::string file_, text_;
  std::size_t offset_ = 0, line_ = 1;
};

/// A symmetric matrix with a row in each line. Throws InputError.
std::vector<double> read_symmetric_matrix(const std::filesystem::path& path);

}  // namespace infem
