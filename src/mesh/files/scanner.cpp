#include "mesh/files/scanner.hpp"

#include <fmt/format.h>

#include <charconv>

namespace infem::mesh_files {

Scanner::Scanner(const SourceFile& file, std::size_t begin, std::size_t end)
    : file_(file),
      text_(std::string_view(file.bytes).substr(0, end)),
      position_(std::min(begin, text_.size())),
      last_(position_) {}

void Scanner::skip_space() {
  while (position_ < text_.size()) {
    if (is_space(text_[position_])) {
      ++position_;
    } else if (comments_ && text_[position_] == '#') {
      rest_of_line();
    } else {
      return;
    }
  }
}

bool Scanner::at_end() {
  skip_space();
  return position_ == text_.size();
}

std::string_view Scanner::peek() {
  if (comments_) skip_space();
  std::size_t begin = position_;  // otherwise white space is left unread, since binary data may start with it
  while (begin < text_.size() && is_space(text_[begin])) ++begin;
  std::size_t end = begin;
  while (end < text_.size() && !is_space(text_[end])) ++end;
  return text_.substr(begin, end - begin);
}

std::string_view Scanner::word(std::string_view what) {
  if (at_end()) fail_expecting(what, "");
  const std::string_view found = peek();
  last_ = position_;
  position_ += found.size();
  return found;
}

void Scanner::expect(std::string_view keyword) {
  const std::string_view found = word(keyword);
  if (lower_case(found) != lower_case(keyword)) fail_expecting(keyword, found);
}

template <class T>
T Scanner::number(std::string_view what) {
  if (at_end()) fail_expecting(what, "");
  last_ = position_;
  const char* const end = text_.data() + text_.size();
  T value{};
  const auto [stop, error] = std::from_chars(text_.data() + position_ + (text_[position_] == '+' ? 1 : 0), end, value);
  if (error != std::errc() || (stop != end && !is_space(*stop))) fail_expecting(what, peek());
  position_ = stop - text_.data();
  return value;
}

std::int64_t Scanner::integer(std::string_view what) { return number<std::int64_t>(what); }
double Scanner::real(std::string_view what) { return number<double>(what); }

int Scanner::integer_in(std::string_view what, int lowest, int highest) {
  const std::int64_t value = integer(what);
  if (value < lowest || value > highest) {
    fail(fmt::format("expected {} from {} to {}, found {}", what, lowest, highest, value));
  }
  return static_cast<int>(value);
}

std::string_view Scanner::quoted(std::string_view what) {
  if (at_end() || text_[position_] != '"') return word(what);
  last_ = position_;
  const std::size_t close = text_.find_first_of("\"\r\n", last_ + 1);
  if (close == std::string_view::npos || text_[close] != '"') fail(fmt::format("{} lacks its closing quote", what));
  position_ = close + 1;
  return text_.substr(last_ + 1, close - last_ - 1);
}

std::size_t Scanner::checked_count(std::int64_t count, std::string_view what) const {
  if (static_cast<std::uint64_t>(count) > bytes_left()) {
    fail(
        fmt::format("{} is {}, but only {} bytes follow; the file is truncated or damaged", what, count, bytes_left()));
  }
  return count;
}

std::string_view Scanner::rest_of_line() {
  const std::size_t begin = position_, end = std::min(text_.find_first_of("\r\n", begin), text_.size());
  position_ = std::min(end + (text_.substr(end, 2) == "\r\n" ? 2 : 1), text_.size());
  return trimmed(text_.substr(begin, end - begin));
}

void Scanner::end_line(std::string_view what) {
  const std::string_view rest = rest_of_line();
  if (!rest.empty()) fail(fmt::format("{} has too few or too many numbers: {} is left over", what, excerpt(rest)));
}

void Scanner::skip_to(std::string_view marker) {
  const std::size_t found = text_.find(marker, position_);
  if (found == std::string_view::npos) fail(fmt::format("no {} follows; the file is truncated", excerpt(marker)));
  position_ = found;
}

std::string_view Scanner::bytes(std::size_t size, std::string_view what) {
  binary_ = true;
  last_ = position_;
  if (size > bytes_left()) fail_expecting(what, "");
  position_ += size;
  return text_.substr(last_, size);
}

void Scanner::fail(std::string_view message) const {
  if (binary_) file_.fail_at_byte(last_, message);
  file_.fail_at_line(last_, message);
}

void Scanner::fail_expecting(std::string_view what, std::string_view found) const {
  if (found.empty()) fail(fmt::format("expected {}, but the data ends; the file is truncated", what));
  fail(fmt::format("expected {}, found {}", what, excerpt(found)));
}

}  // namespace infem::mesh_files
