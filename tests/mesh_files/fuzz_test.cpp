#include <algorithm>
#include <cstdlib>

#include "base/random.hpp"
#include "infem/errors.hpp"
#include "support.hpp"

namespace infem::mesh_files {
namespace {

/// Every small sample, after copying the files of heavy data to where the mutants are written.
std::vector<std::string> seeds() {
  std::vector<std::string> paths;
  for (const char* folder : {"typed", "writers"}) {
    for (const auto& entry : std::filesystem::directory_iterator(sample(folder))) {
      const std::filesystem::path& path = entry.path();
      if (path.extension() == ".h5" || path.extension() == ".bin") {
        write_scratch(path.filename().string(), bytes_of(path.string()));
      } else {
        paths.push_back(path.string());
      }
    }
  }
  std::ranges::sort(paths);
  return paths;
}

void mutate(std::string& bytes, std::uint64_t key) {
  constexpr std::array<std::string_view, 14> words = {
      "0",           "1",          "2",     "3",   "-1", "7",   "2147483647",
      "-2147483648", "4294967296", "1e308", "nan", "",   "0.5", "9223372036854775807"};
  const std::size_t at = random_key(key, 0) % bytes.size(), other = random_key(key, 1) % bytes.size();
  const std::uint64_t choice = random_key(key, 2);
  const std::size_t digits = std::min(bytes.find_first_of("0123456789", at), bytes.size());
  switch (random_key(key, 3) % 7) {
    case 0:
      bytes[at] = static_cast<char>(choice);
      break;
    case 1:
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << choice % 8));
      break;
    case 2:
      bytes.erase(at + 1, choice % 40);
      break;
    case 3:
      bytes.insert(at, bytes.substr(other, choice % 80));
      break;
    case 4:
      bytes.replace(at, 4, choice % 2 == 0 ? "\xff\xff\xff\x7f" : "\xff\xff\xff\xff");
      break;
    default:
      bytes.replace(digits, bytes.find_first_not_of("0123456789.", digits) - digits, words[choice % words.size()]);
  }
}

/// A mutant is read as a mesh, or as markers: for the file that it came from, or for a DOLFIN function's mesh.
MeshData read_mutant(const std::string& path, std::string_view bytes, int round) {
  const bool function = path.ends_with("_facets.xml") || path.ends_with("_zone.xml");
  if (!function && round % 4 > 0) return read_text(bytes);
  return read_mesh(function ? path.substr(0, path.rfind('_')) + ".xml" : path, {write_scratch("markers", bytes)});
}

// INFEM_FUZZ_ROUNDS makes it longer, for a run under the sanitizers.
TEST_CASE("a mutated file gives a sound mesh or an InputError that names a file") {
  const char* const setting = std::getenv("INFEM_FUZZ_ROUNDS");
  const int rounds = setting == nullptr ? 60 : std::stoi(setting);
  int loaded = 0, refused = 0;
  std::uint64_t file_key = 0;
  for (const std::string& path : seeds()) {
    CAPTURE(path);
    const std::string original = bytes_of(path);
    file_key = random_key(file_key, 0);
    for (int round = 0; round < rounds; ++round) {
      CAPTURE(round);
      std::string bytes = original;
      for (int change = 0; change <= round % 3; ++change)
        mutate(bytes, random_key(random_key(file_key, round), change));
      try {
        const MeshSummary summary = describe(read_mutant(path, bytes, round));
        REQUIRE(summary.volume > 0);
        ++loaded;
      } catch (const InputError& error) {
        const std::string_view message = error.what();
        REQUIRE((message.starts_with(scratch_folder().string()) || message.starts_with(MESH_DATA)));
        ++refused;
      }
    }
  }
  CHECK(loaded > rounds);
  CHECK(refused > rounds);
}

TEST_CASE("a truncated file never gives part of a mesh") {
  for (const auto& entry : std::filesystem::directory_iterator(sample("plates"))) {
    CAPTURE(entry.path());
    const std::string bytes = bytes_of(entry.path().string());
    for (const std::string& whole : {bytes, gzipped(bytes)}) {
      for (std::size_t size = 1; size + 60 < whole.size(); size += whole.size() / 23) {
        CAPTURE(size);
        CHECK(refusal(whole.substr(0, size)) != "accepted");
      }
    }
  }
}

}  // namespace
}  // namespace infem::mesh_files
