#include <cmath>

#include "base/traffic.hpp"
#include "device/vector.hpp"
#include "support.hpp"

using namespace infem;
using namespace infem::testing;

namespace {

/// Rank 1 owns nothing. Each rank reads the others' entries whose number its own divides, so some have two readers.
struct Spread {
  static std::int32_t owned_by(int rank) { return rank == 1 ? 0 : 600 + 7 * rank; }

  static int owner_of(std::int64_t global) {
    int rank = 0;
    for (; global >= owned_by(rank); ++rank) global -= owned_by(rank);
    return rank;
  }

  [[nodiscard]] bool reads(int rank, std::int64_t global) const {
    return (rank != 1 || empty_rank_reads) && owner_of(global) != rank && global % (rank + 2) == 0;
  }

  explicit Spread(bool empty_rank_reads) : empty_rank_reads(empty_rank_reads) {
    for (int rank = 0; rank < world.size(); ++rank) total += owned_by(rank);
    std::vector<std::int64_t> ghosts;
    for (std::int64_t global = 0; global < total; ++global) {
      if (reads(world.rank(), global)) ghosts.push_back(global);
    }
    map = std::make_shared<IndexMap>(world, owned_by(world.rank()), ghosts);
  }

  /// The global numbers of the first `count` stored entries.
  [[nodiscard]] std::vector<double> numbers(std::int32_t count) const {
    std::vector<double> result(count);
    for (std::int32_t i = 0; i < count; ++i) result[i] = static_cast<double>(map->global_number(i));
    return result;
  }

  /// Each copy of an entry holds its rank plus one; this is their sum.
  [[nodiscard]] double sum_of_copies(std::int32_t local) const {
    const std::int64_t global = map->global_number(local);
    double sum = owner_of(global) + 1;
    for (int rank = 0; rank < world.size(); ++rank) sum += reads(rank, global) ? rank + 1 : 0;
    return sum;
  }

  [[nodiscard]] Vector numbered(const std::shared_ptr<Device>& device, Precision precision = Precision::float64) const {
    const auto layout = std::make_shared<Layout>(device, map);
    Vector vector(layout, precision);
    vector.assign(1, Vector::from_host(layout, numbers(map->owned())));
    return vector;
  }

  bool empty_rank_reads;
  Communicator world = Communicator::world();
  std::int64_t total = 0;
  std::shared_ptr<const IndexMap> map;
};

std::vector<std::shared_ptr<Device>> devices() { return {cpu_device(), opencl_device()}; }

}  // namespace

TEST_SUITE("parallel") {
  TEST_CASE("an index map knows its owners, and moves host arrays between the copies") {
    const Spread spread(true);
    const IndexMap& map = *spread.map;
    CHECK(map.global_size() == spread.total);
    for (const std::int64_t global : {std::int64_t{0}, spread.total / 2, spread.total - 1}) {
      CHECK(map.owner(global) == Spread::owner_of(global));
    }
    std::vector<double> values = spread.numbers(map.owned());
    values.resize(map.stored());
    map.update_ghosts(values);
    CHECK(values == spread.numbers(map.stored()));

    values.assign(map.stored(), spread.world.rank() + 1);
    map.merge_copies(values, std::plus());
    for (std::int32_t i = 0; i < map.stored(); ++i) values[i] -= spread.sum_of_copies(i);
    CHECK(values == std::vector<double>(map.stored(), 0.0));
  }

  TEST_CASE("ghosts are updated and summed, past a rank that owns nothing") {
    for (const bool empty_rank_reads : {false, true}) {
      const Spread spread(empty_rank_reads);
      std::vector<double> sums(spread.map->owned());
      for (std::int32_t i = 0; i < spread.map->owned(); ++i) sums[i] = spread.sum_of_copies(i);
      for (const auto& device : devices()) {
        for (const Precision precision : {Precision::float32, Precision::float64}) {
          Vector x = spread.numbered(device, precision);
          CHECK(x.to_host_with_ghosts() == spread.numbers(spread.map->stored()));
          x.fill(spread.world.rank() + 1);
          x.sum_ghosts();
          CHECK(x.to_host() == sums);
        }
      }
    }
  }

  TEST_CASE("the columns of a block share their messages") {
    const Spread spread(true);
    for (const auto& device : devices()) {
      std::vector<Vector> block(3, spread.numbered(device, Precision::float32));
      for (int column = 0; column < 3; ++column) block[column].scale(column + 1);
      const std::int64_t before = traffic().messages;
      update_ghosts(block);
      CHECK(traffic().messages - before == std::ssize(spread.map->readers()));
      for (int column = 0; column < 3; ++column) {
        std::vector<double> expected = spread.numbers(spread.map->stored());
        for (double& value : expected) value *= column + 1;
        CHECK(download(*device, block[column].with_ghosts()) == expected);
        block[column].fill((column + 1) * (spread.world.rank() + 1));
      }
      sum_ghosts(block);
      for (int column = 0; column < 3; ++column) {
        std::vector<double> sums(spread.map->owned());
        for (std::int32_t i = 0; i < spread.map->owned(); ++i) sums[i] = (column + 1) * spread.sum_of_copies(i);
        CHECK(block[column].to_host() == sums);
      }
    }
  }

  TEST_CASE("only shared values cross to the host") {
    const Spread spread(true);
    const Vector x = spread.numbered(opencl_device());
    const DeviceCounters before = x.device().counters();
    x.update_ghosts();
    CHECK(x.device().counters().bytes_to_host - before.bytes_to_host == 8 * spread.map->shared().size());
    CHECK(x.device().counters().bytes_to_device - before.bytes_to_device == 8 * spread.map->ghosts().size());
  }

  TEST_CASE("reductions count each entry once, and vectors move between devices") {
    const Spread spread(true);
    const auto n = static_cast<double>(spread.total);
    for (const auto& device : devices()) {
      const Vector x = spread.numbered(device);
      x.update_ghosts();
      std::vector<Vector> ys(2, Vector(x.layout()));
      ys[0].fill(1);
      CHECK(inner_products({&x, 1}, ys) == std::vector{n * (n - 1) / 2, 0.0});
      CHECK(norm(x) == std::sqrt((n - 1) * n * (2 * n - 1) / 6));
      add_combinations(ys, {&x, 1}, std::vector{1.0, -2.0});
      CHECK(largest_magnitude(ys[0]) == n);
      CHECK(largest_magnitude(ys[1]) == 2 * (n - 1));
      for (const auto& other : devices()) {
        Vector moved = spread.numbered(other, Precision::float32);
        moved.assign(-0.5, ys[1]);
        CHECK(moved.to_host() == x.to_host());
      }
    }
  }
}
