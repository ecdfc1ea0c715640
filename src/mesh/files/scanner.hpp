#pragma once

#include <cstdint>
#include <string_view>

#include "mesh/files/numbers.hpp"
#include "mesh/files/source_file.hpp"

namespace infem::mesh_files {

/// Reads words, numbers and bytes from a part of a file. `what` names the thing expected, as in "a node number".
/// Errors are InputErrors at the last thing read: its line, or its byte once binary data has been met.
class Scanner {
 public:
  explicit Scanner(const SourceFile& file, std::size_t begin = 0, std::size_t end = std::string_view::npos);

  /// From now on `#` starts a comment.
  void allow_comments() { comments_ = true; }
  [[nodiscard]] bool at_end();
  [[nodiscard]] std::size_t bytes_left() const { return text_.size() - position_; }

  /// The next word, left unread; empty at the end.
  [[nodiscard]] std::string_view peek();
  std::string_view word(std::string_view what);
  void expect(std::string_view keyword);
  std::int64_t integer(std::string_view what);
  /// An integer in [lowest, highest].
  int integer_in(std::string_view what, int lowest, int highest);
  double real(std::string_view what);
  /// Text in double quotes on one line, or else a word.
  std::string_view quoted(std::string_view what);

  /// The number of things that follow. Each takes a byte at least, which bounds what a lie can allocate.
  std::size_t count(std::string_view what) { return checked_count(integer(what), what); }
  [[nodiscard]] std::size_t checked_count(std::int64_t count, std::string_view what) const;

  /// What is left of the line, trimmed; moves to the start of the next.
  std::string_view rest_of_line();
  /// Fails unless the line ends here.
  void end_line(std::string_view what);
  /// Moves to the next `marker`.
  void skip_to(std::string_view marker);
  std::string_view bytes(std::size_t size, std::string_view what);

  [[noreturn]] void fail(std::string_view message) const;
  [[noreturn]] void fail_expecting(std::string_view what, std::string_view found) const;

 private:
  void skip_space();
  template <class T>
  T number(std::string_view what);

  const SourceFile& file_;
  std::string_view text_;  // from the start of the file, so that positions are the file's
  std::size_t position_, last_;
  bool comments_ = false, binary_ = false;
};

}  // namespace infem::mesh_files
