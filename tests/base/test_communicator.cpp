#include <doctest/doctest.h>

#include <string>

#include "base/communicator.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

TEST_CASE("an error on the last rank is thrown on all, with its type" * doctest::test_suite("parallel")) {
  const Communicator world = Communicator::world();
  const auto fail_on_last = [&] {
    if (world.rank() == world.size() - 1) throw ResourceError("the disk is full");
  };
  CHECK_THROWS_WITH_AS(world.agree_on_errors(fail_on_last), "the disk is full", ResourceError);
}

TEST_CASE("of several errors the lowest rank's is kept" * doctest::test_suite("parallel")) {
  const Communicator world = Communicator::world();
  const auto fail = [&] { throw InputError("rank " + std::to_string(world.rank())); };
  CHECK_THROWS_WITH_AS(world.agree_on_errors(fail), "rank 0", InputError);
}

}  // namespace
}  // namespace infem
