#include <doctest/doctest.h>
#include <omp.h>

#include <numeric>
#include <string>
#include <vector>

#include "base/host_limits.hpp"
#include "base/random.hpp"
#include "base/threads.hpp"

namespace infem {
namespace {

std::vector<int> cores(int first, int count) {
  std::vector<int> mask(count);
  std::iota(mask.begin(), mask.end(), first);
  return mask;
}

std::vector<int> shares(const NodeCores& node) {
  std::vector<int> threads(node.masks.size());
  for (int rank = 0; rank < std::ssize(node.masks); ++rank) threads[rank] = node.share(rank);
  return threads;
}

struct WarningList : Reporter {
  void warning(std::string_view message) override { messages.emplace_back(message); }
  std::vector<std::string> messages;
};

TEST_CASE("unbound ranks split the cores, and bound ranks keep their own") {
  CHECK(shares({std::vector(3, cores(0, 8)), {}}) == std::vector{2, 2, 2});
  CHECK(shares({std::vector(6, cores(0, 12)), {}}) == std::vector(6, 2));
  CHECK(shares({{cores(0, 4), cores(4, 4)}, {}}) == std::vector{4, 4});
  CHECK(shares({{cores(0, 8), cores(8, 8), cores(0, 8)}, {}}) == std::vector{4, 8, 4});
  CHECK(shares({{cores(0, 2), cores(0, 6)}, {}}) == std::vector{1, 5});
  CHECK(shares({std::vector(3, cores(0, 2)), {}}) == std::vector{1, 1, 1});
}

TEST_CASE("a quota caps the share") {
  CHECK(shares({std::vector(2, cores(0, 64)), 4.5}) == std::vector{2, 2});
  CHECK(shares({{cores(0, 64)}, 0.5}) == std::vector{1});
  CHECK(NodeCores{{cores(0, 64)}, 2.0}.load(0, {8}).cores == 2);
}

TEST_CASE("ranks bound to one core are crowded although the node has room") {
  const NodeCores node{{cores(0, 1), cores(0, 1), cores(1, 7)}, {}};
  const NodeCores::Load load = node.load(0, {1, 1, 1});
  CHECK(load.threads == 2);
  CHECK(load.cores == 1);
}

TEST_CASE("default shares never crowd a node whose masks each have a core for every rank") {
  for (std::uint64_t trial = 0; trial < 300; ++trial) {
    const std::uint64_t key = random_key(5, trial);
    const int ranks = 1 + static_cast<int>(key % 5);
    NodeCores node;
    for (std::uint64_t rank = 0; rank < static_cast<std::uint64_t>(ranks); ++rank) {
      node.masks.push_back(cores(static_cast<int>(random_key(key, 2 * rank) % 12),
                                 ranks + static_cast<int>(random_key(key, 2 * rank + 1) % 12)));
    }
    for (int rank = 0; rank < ranks; ++rank) {
      const NodeCores::Load load = node.load(rank, shares(node));
      REQUIRE(load.threads <= load.cores);
    }
  }
}

TEST_CASE("a request is obeyed, with a warning if it exceeds the cores" * doctest::test_suite("parallel")) {
  const int before = omp_get_max_threads();
  WarningList reporter;
  CHECK(use_threads(Communicator::self(), 1, reporter) == 1);
  CHECK(reporter.messages.empty());
  CHECK(use_threads(Communicator::world(), 20000, reporter) == 20000);
  CHECK(omp_get_max_threads() == 20000);
  omp_set_num_threads(before);
  REQUIRE(reporter.messages.size() == 1);
  CHECK(reporter.messages[0].starts_with(std::to_string(20000 * Communicator::world().size()) + " threads"));
}

}  // namespace
}  // namespace infem
