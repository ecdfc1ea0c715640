#include "study/input/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <optional>
#include <system_error>

#include "base/files_read.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

using namespace std::string_view_literals;

std::string read_bytes(const std::filesystem::path& path, std::size_t max_mebibytes) {
  const auto failure = [&](std::string_view reason) {
    return InputError(fmt::format("{}: {}", path.string(), reason));
  };
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (status.type() == std::filesystem::file_type::not_found) throw failure("there is no such file");
  if (error) throw failure("cannot be read: " + error.message());
  if (is_directory(status)) throw failure("this is a directory; name a file in it");
  // Every rank reads the file for itself, which a pipe does not allow.
  if (!is_regular_file(status)) throw failure("this is a pipe or a device; save its content to a file");

  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw failure("cannot be read: " + error.message());
  if (size > (max_mebibytes << 20U)) {
    throw failure(fmt::format("the file has {} bytes, above the limit of {} MiB", size, max_mebibytes));
  }
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file) throw failure("cannot be read: " + std::generic_category().message(errno));
  if (!file.read(bytes.data(), static_cast<std::streamsize>(size))) throw failure("cannot be read to its end");
  return bytes;
}

void append_utf8(std::string& text, char32_t code) {
  constexpr std::array<char32_t, 4> first_of_length = {0, 0x80, 0x800, 0x10000};
  constexpr std::array<char32_t, 4> lead_bits = {0, 0xC0, 0xE0, 0xF0};
  const bool is_character = code < 0xD800 || (code >= 0xE000 && code <= 0x10FFFF);
  if (!is_character) code = 0xFFFD;
  unsigned trailing = 3;
  while (code < first_of_length[trailing]) --trailing;
  text += static_cast<char>(lead_bits[trailing] | (code >> (6 * trailing)));
  while (trailing-- > 0) text += static_cast<char>(0x80U | ((code >> (6 * trailing)) & 0x3FU));
}

struct WideEncoding {
  std::size_t unit_bytes;
  bool big_endian;
};

std::optional<WideEncoding> detect_wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return WideEncoding{4, false};
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return WideEncoding{4, true};
  if (bytes.starts_with("\xFF\xFE")) return WideEncoding{2, false};
  if (bytes.starts_with("\xFE\xFF")) return WideEncoding{2, true};
  // Without a mark, UTF-16 shows by the zero half of each ASCII character.
  const std::size_t units = std::min<std::size_t>(bytes.size() / 2, 2048);
  std::array<std::size_t, 2> ascii = {0, 0};
  for (std::size_t i = 0; i < 2 * units; ++i) ascii[i % 2] += bytes[i] == '\0' && bytes[i ^ 1U] != '\0' ? 1 : 0;
  if (2 * std::max(ascii[0], ascii[1]) <= units) return std::nullopt;
  return WideEncoding{2, ascii[0] > ascii[1]};
}

std::string decode_wide(std::string_view bytes, WideEncoding encoding) {
  const std::size_t width = encoding.unit_bytes;
  const auto unit = [&](std::size_t index) {
    char32_t code = 0;
    for (std::size_t i = 0; i < width; ++i) {
      code =
          (code << 8U) | static_cast<unsigned char>(bytes[index * width + (encoding.big_endian ? i : width - 1 - i)]);
    }
    return code;
  };
  std::string text;
  const std::size_t units = bytes.size() / width;
  for (std::size_t i = 0; i < units; ++i) {
    char32_t code = unit(i);
    const bool is_pair = (code >> 10U) == 0x36 && i + 1 < units && (unit(i + 1) >> 10U) == 0x37;
    if (is_pair) code = 0x10000 + ((code & 0x3FFU) << 10U) + (unit(++i) & 0x3FFU);
    append_utf8(text, code);
  }
  if (bytes.size() % width != 0) append_utf8(text, 0xFFFD);  // so that a number cut short is no number
  return text;
}

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; }

/// Of the UTF-8 sequence that `bytes` starts with, or 0 if it starts with none.
std::size_t utf8_length(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = 2 + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  return bytes.size() >= length && std::ranges::all_of(bytes.substr(1, length - 1), is_continuation) ? length : 0;
}

/// Byte by byte, since a file that several programs have edited can mix the two encodings.
std::string decode_narrow(std::string_view bytes) {
  constexpr std::u16string_view windows_from_0x80 = u"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::size_t length = utf8_length(bytes);
    const auto byte = static_cast<unsigned char>(bytes[0]);
    text += bytes.substr(0, length);
    if (length == 0) append_utf8(text, byte < 0xA0 ? windows_from_0x80[byte - 0x80] : byte);
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

std::string with_plain_line_ends(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    // A CRLF file written in text mode on Windows ends its lines in CR CR LF.
    const bool precedes_line_feed = text.substr(i).starts_with("\r\n") || text.substr(i).starts_with("\r\r\n");
    if (!precedes_line_feed) plain += text[i] == '\r' ? '\n' : text[i];
  }
  return plain;
}

void refuse_containers(std::string_view bytes, const std::filesystem::path& path) {
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    throw InputError(path.string() + ": this is a workbook or an archive, not text; save a sheet as CSV");
  }
  if (bytes.starts_with("\x1F\x8B")) throw InputError(path.string() + ": this file is compressed; unpack it first");
}

}  // namespace

std::string read_text_file(const std::filesystem::path& path, std::size_t max_mebibytes) {
  std::string decoded = read_bytes(path, max_mebibytes);
  refuse_containers(decoded, path);
  const auto wide = detect_wide_encoding(decoded);
  decoded = wide ? decode_wide(decoded, *wide) : decode_narrow(decoded);

  std::string_view text = decoded;
  while (text.starts_with("\uFEFF")) text.remove_prefix(3);
  if (text.ends_with('\x1A')) text.remove_suffix(1);  // the end-of-file mark of DOS
  if (text.find('\0') != std::string_view::npos) {
    throw InputError(path.string() + ": this is not a text file, or a damaged one: it holds zero bytes");
  }
  std::string plain = with_plain_line_ends(text);
  note_table_read(path, plain);
  return plain;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::array<std::string_view, 9> blanks = {" ",      "\t",     "\n",     "\u00A0", "\u2009",
                                                      "\u200B", "\u202F", "\u3000", "\uFEFF"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : blanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string excerpt(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 80);
  while (length > 0 && length < text.size() && is_continuation(text[length])) --length;
  std::string shown(text.substr(0, length));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return fmt::format("\"{}{}\"", shown, length < text.size() ? "..." : "");
}

}  // namespace infem
