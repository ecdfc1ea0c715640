#include "mesh/files/source_file.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <fstream>
#include <memory>

#include "base/files_read.hpp"
#include "infem/errors.hpp"
#include "mesh/files/limits.hpp"

namespace infem::mesh_files {
namespace {

constexpr std::string_view gzip_magic = "\x1f\x8b";

void check_size(const SourceFile& file, std::uintmax_t size) {
  if (size > max_file_bytes) file.fail(fmt::format("the file is above the limit of {} GiB", max_file_bytes >> 30U));
}

std::string gunzip(SourceFile& file) {
  constexpr std::size_t chunk = 1U << 18U;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> release(&stream, inflateEnd);
  std::string plain, buffer(chunk, '\0');
  for (std::size_t read = 0;;) {
    const std::size_t offered = std::min(chunk, file.bytes.size() - read);
    stream.next_in = reinterpret_cast<Bytef*>(file.bytes.data() + read);
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = chunk;
    const int status = inflate(&stream, Z_NO_FLUSH);
    read += offered - stream.avail_in;
    plain.append(buffer, 0, chunk - stream.avail_out);
    check_size(file, plain.size());
    if (status == Z_STREAM_END) {
      if (!std::string_view(file.bytes).substr(read).starts_with(gzip_magic)) return plain;
      inflateReset(&stream);  // parallel compressors write several members
    } else if (status != Z_OK) {
      file.fail_at_byte(read, "the gzip data is damaged or truncated; copy or compress the file again");
    }
  }
}

bool is_utf8(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    if (lead < 0x80) continue;
    const int size = std::countl_one(lead);
    if (size < 2 || size > 4) return false;
    unsigned code = lead & (0x7fU >> size);
    for (int more = 1; more < size; ++more) {
      if (at == text.size() || (text[at] & 0xc0) != 0x80) return false;
      code = code << 6U | (text[at++] & 0x3fU);
    }
    const unsigned smallest = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
    if (code < smallest || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return false;
  }
  return true;
}

}  // namespace

void SourceFile::fail(std::string_view message) const { throw InputError(fmt::format("{}: {}", path, message)); }

void SourceFile::fail_at_line(std::size_t offset, std::string_view message) const {
  const char line_end = bytes.find('\n') == std::string::npos ? '\r' : '\n';
  const auto line = 1 + std::ranges::count(std::string_view(bytes).substr(0, offset), line_end);
  throw InputError(fmt::format("{}:{}: {}", path, line, message));
}

void SourceFile::fail_at_byte(std::size_t offset, std::string_view message) const {
  fail(fmt::format("byte {}: {}", offset, message));
}

SourceFile load_bytes(const std::string& path) {
  SourceFile file{path, {}};
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (error) file.fail(fmt::format("cannot open the file: {}", error.message()));
  if (!std::filesystem::is_regular_file(status)) file.fail("this is a folder, a pipe or a device, not a mesh file");
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  std::ifstream stream(path, std::ios::binary);
  if (error || !stream) file.fail("cannot open the file; check its permissions");
  check_size(file, size);
  file.bytes.resize(size);
  if (!stream.read(file.bytes.data(), static_cast<std::streamsize>(size))) file.fail("cannot read the whole file");
  return file;
}

SourceFile unwrapped(SourceFile file) {
  if (file.bytes.starts_with(gzip_magic)) file.bytes = gunzip(file);
  if (file.bytes.starts_with("\xef\xbb\xbf")) file.bytes.erase(0, 3);
  note_file_read(file.path, file.bytes);
  return file;
}

std::string to_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  std::string converted;
  for (const unsigned char byte : text) {
    if (byte >= 0x80) converted += static_cast<char>(0xc0U | byte >> 6U);
    converted += static_cast<char>(byte >= 0x80 ? byte & 0xbfU : byte);
  }
  return converted;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string shown(text.substr(0, longest));
  const bool readable = is_utf8(shown);
  std::ranges::replace_if(shown, [&](unsigned char c) { return c < ' ' || c == 0x7f || (c > 0x7f && !readable); }, '?');
  return fmt::format("\"{}{}\"", shown, text.size() > longest ? "..." : "");
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lowered;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace infem::mesh_files
