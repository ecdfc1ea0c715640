#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "infem/errors.hpp"

namespace infem::test {

/// A new folder, which is the working directory while this lives, so that messages hold short paths.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "infem-input-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path_ = name;
    std::filesystem::current_path(path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::filesystem::current_path(previous_);
    std::filesystem::remove_all(path_);
  }

  void write(const std::string& name, std::string_view bytes) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << bytes;
  }

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
  std::filesystem::path path_;
};

template <typename Action>
std::string input_error(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

/// An input, and how the message that refuses it starts and goes on.
struct Refusal {
  std::string input, start, part;

  void check(const std::string& message) const {
    INFO(input.substr(0, 200), "\ngave: ", message);
    CHECK(message.starts_with(start));
    CHECK(message.find(part) != std::string::npos);
  }
};

/// Of text with no character above U+FFFF.
inline std::string to_utf16(std::string_view utf8, bool big_endian) {
  std::string bytes;
  for (std::size_t i = 0; i < utf8.size();) {
    unsigned code = static_cast<unsigned char>(utf8[i++]);
    const int trailing = (code >= 0xC0 ? 1 : 0) + (code >= 0xE0 ? 1 : 0);
    if (trailing > 0) code &= 0x3FU >> trailing;
    for (int k = 0; k < trailing; ++k) code = (code << 6U) | (static_cast<unsigned char>(utf8[i++]) & 0x3FU);
    bytes += static_cast<char>(big_endian ? code >> 8U : code);
    bytes += static_cast<char>(big_endian ? code : code >> 8U);
  }
  return bytes;
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace infem::test
