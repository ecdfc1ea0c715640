#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace infem::form {

struct Token {
  enum class Kind : std::uint8_t { number, name, punctuation, end };

  Kind kind = Kind::end;
  std::string_view text;
  std::size_t offset = 0;
  double number = 0;
};

/// Reads the tokens of an expression one ahead, and words the errors that point into it.
class Lexer {
 public:
  /// An error starts with `origin` and ends with `note`. Borrows `text`.
  Lexer(std::string_view text, std::string origin, std::string note);

  [[nodiscard]] const Token& peek() const { return next_; }
  Token take();
  /// Takes the next token if it is `text`.
  bool accept(std::string_view text);
  /// Throws InputError, with the column of `at` and the text around it.
  [[noreturn]] void fail(const Token& at, std::string_view message) const { fail(at.offset, message); }

 private:
  [[noreturn]] void fail(std::size_t offset, std::string_view message) const;
  [[nodiscard]] Token scan(std::size_t offset) const;
  [[nodiscard]] Token scan_number(std::size_t offset) const;
  [[nodiscard]] Token scan_punctuation(std::size_t offset) const;

  std::string_view text_;
  std::string origin_, note_;
  Token next_;
};

/// ASCII letters, digits and underscores, with no digit first.
bool is_identifier(std::string_view text);
/// For a message: in quotes, cut short, and without control characters or broken UTF-8.
std::string in_quotes(std::string_view text);

}  // namespace infem::form
