#include "device/gpu/program_cache.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <utility>
#include <vector>

#include "device/gpu/shared_library.hpp"

namespace infem {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
constexpr std::size_t digest_length = 16;

/// FNV-1a, in hexadecimal.
std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325ULL;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3ULL;
  return fmt::format("{:0{}x}", hash, digest_length);
}

/// A file is this, the binary's digest and the binary.
std::string header(std::string_view key) {
  return fmt::format("infem program {}\n{}\n{}\n", format_version, key.size(), key);
}

}  // namespace

ProgramCache::ProgramCache(fs::path folder, std::uintmax_t most_bytes)
    : folder_(std::move(folder)), most_bytes_(most_bytes) {}

ProgramCache ProgramCache::of_user() {
  fs::path root = environment_variable("XDG_CACHE_HOME");
  if (!root.is_absolute()) root = fs::path(environment_variable("HOME")) / ".cache";
  return ProgramCache(root.is_absolute() ? root / "infem" / "kernels" : fs::path());
}

fs::path ProgramCache::file_of(std::string_view key) const { return folder_ / (digest(key) + ".program"); }

std::optional<std::string> ProgramCache::find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path file = file_of(key);
  std::ostringstream stream;
  stream << std::ifstream(file, std::ios::binary).rdbuf();
  const std::string contents = std::move(stream).str();
  const std::string expected = header(key);
  if (!contents.starts_with(expected) || contents.size() <= expected.size() + digest_length) return std::nullopt;
  std::string binary = contents.substr(expected.size() + digest_length);
  if (contents.substr(expected.size(), digest_length) != digest(binary)) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);
  return binary;
}

void ProgramCache::store(std::string_view key, std::string_view binary) const {
  if (folder_.empty()) return;
  std::error_code error;
  fs::create_directories(folder_, error);
  const fs::path file = file_of(key);
  std::string draft = file.string() + ".XXXXXX";  // a process number would not be unique on a shared file system
  const int descriptor = mkstemp(draft.data());
  if (descriptor < 0) return;
  close(descriptor);
  std::ofstream stream(draft, std::ios::binary);
  stream << header(key) << digest(binary) << binary;
  stream.close();
  if (stream) fs::rename(draft, file, error);
  if (!stream || error) fs::remove(draft, error);
  prune();
}

void ProgramCache::prune() const {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path file;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error); !error && entry != fs::end(entry); entry.increment(error)) {
    std::error_code gone;  // another process may be pruning too
    const std::uintmax_t bytes = entry->file_size(gone);
    if (!gone) entries.push_back({entry->last_write_time(gone), bytes, entry->path()});
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  std::uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > most_bytes_) fs::remove(entry.file, error);
  }
}

}  // namespace infem
