#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include "base/scratch_folder.hpp"
#include "infem/errors.hpp"
#include "study/output/atomic_file.hpp"
#include "study/output/json.hpp"
#include "study/output/result_folder.hpp"

namespace infem {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

Names files_in(const ScratchFolder& folder) {
  Names names;
  for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
    if (!entry.is_directory()) names.insert(entry.path().lexically_relative(folder.path()).string());
  }
  return names;
}

TEST_CASE("a file is replaced only by a whole one") {
  const ScratchFolder folder;
  write_atomically(folder.path() / "a", "old");
  AtomicFile(folder.path() / "a").write("abandoned");
  CHECK(folder.read("a") == "old");
  CHECK(files_in(folder) == Names{"a"});

  AtomicFile file(folder.path() / "a");
  file.write("new");
  CHECK(folder.read("a") == "old");
  file.commit();
  CHECK(folder.read("a") == "new");
}

TEST_CASE("a full disk is noticed, also for a write that fits the buffer") {
  const ScratchFolder folder;
  folder.write("a", "old");
  for (const std::size_t size : {10, 1 << 20}) {
    fs::create_symlink("/dev/full", folder.path() / ("a" + std::string(AtomicFile::partial_suffix)));
    CHECK_THROWS_AS(write_atomically(folder.path() / "a", std::string(size, 'x')), ResourceError);
    CHECK(folder.read("a") == "old");
    CHECK(files_in(folder) == Names{"a"});
  }
}

TEST_CASE("only infem's files are removed, and not one that is being read") {
  const ScratchFolder folder;
  for (const char* name : {"fields.pvtu", "fields/rank_12.vtu", "fields/rank_copy.vtu", "synthetic_data.csv"}) {
    folder.write(name, format_key);
  }
  folder.write("summary.json", summary_json({}));
  folder.write("summary_kept.json", summary_json({}));
  folder.write("fields/rank_3.vtu.infem-partial", "");
  folder.write("notes.txt", "");
  ResultFolder(folder.path()).remove_results({folder.path() / "fields/../synthetic_data.csv"});
  CHECK(files_in(folder) == Names{"fields/rank_copy.vtu", "notes.txt", "summary_kept.json", "synthetic_data.csv"});
}

TEST_CASE("someone else's file under the name of a result is refused, not replaced") {
  for (const char* name : {"summary.json", "sensor_fit.csv", "fields", "fields/rank_0.vtu", "fields.pvtu/inside"}) {
    const ScratchFolder folder;
    folder.write(name, "mine");
    CHECK_THROWS_WITH_AS(ResultFolder{folder.path()}, doctest::Contains("not written by infem"), InputError);
    CHECK(folder.read(name) == "mine");
  }
}

TEST_CASE("two runs cannot hold one folder at a time") {
  const ScratchFolder folder;
  {
    const ResultFolder first(folder.path());
    CHECK_THROWS_WITH_AS(ResultFolder{folder.path()}, doctest::Contains("another run"), InputError);
  }
  CHECK_NOTHROW(ResultFolder{folder.path()});
}

TEST_CASE("the summary is JSON whatever its text and numbers") {
  Summary summary;
  summary.warnings = {"\"a\"\x1b\n\xff"};
  summary.map = MapSummary();
  summary.map->cost = std::nan("");
  summary.map->misfit = 0.1 + 0.2;
  const std::string text = summary_json(summary);
  CHECK(text.find("\"\\\"a\\\"\\u001b\\n\xef\xbf\xbd\"") != std::string::npos);
  CHECK(text.find("\"cost\": null") != std::string::npos);
  CHECK(text.find("\"misfit\": 0.30000000000000004") != std::string::npos);
}

}  // namespace
}  // namespace infem
