#include <doctest/doctest.h>

#include "base/rank_groups.hpp"
#include "base/traffic.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

TEST_SUITE("parallel") {
  TEST_CASE("groups work apart, and the failed solve of one is thrown on all") {
    const Communicator world = Communicator::world();
    CHECK(RankGroups(world, 1).own().size() == world.size());
    const RankGroups groups(world, world.size());
    CHECK(groups.own().sum(std::int64_t{world.rank()}) == groups.own_group());
    const auto fail_in_last = [&] {
      if (groups.own_group() == groups.count() - 1) throw SolveError("it stalled");
    };
    CHECK_THROWS_WITH_AS(groups.work_apart(fail_in_last), "it stalled", SolveError);
  }

  TEST_CASE("traffic counts what the busiest rank sends to others") {
    const Communicator world = Communicator::world();
    const std::int64_t others = world.size() - 1, once = others > 0 ? 1 : 0;
    const Traffic start = traffic();
    std::vector<std::vector<double>> outgoing(world.size());
    if (world.rank() == others) outgoing.assign(world.size(), std::vector<double>(5));
    static_cast<void>(world.exchange(outgoing));
    static_cast<void>(world.sum(1.0));
    static_cast<void>(Communicator::self().max(1.0));
    const Traffic busiest = busiest_traffic_since(start, world);
    CHECK(busiest.exchanges == once);
    CHECK(busiest.messages == others);
    CHECK(busiest.bytes == 40 * others);
    CHECK(busiest.reductions == once);
    CHECK(busiest.other_collectives == once);
  }
}

}  // namespace
}  // namespace infem
