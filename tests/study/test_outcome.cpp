#include <doctest/doctest.h>

#include <new>

#include "base/outcome.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

Outcome outcome(const std::function<void()>& work) { return outcome_of(error_of(work)); }

TEST_CASE("each kind of error has its exit status") {
  CHECK(outcome([] {}).status == 0);
  CHECK(outcome([] { throw std::logic_error("a bug"); }).status == 1);
  CHECK(outcome([] { throw InputError("bad"); }).status == 2);
  CHECK(outcome([] { throw SolveError("stalled"); }).status == 3);
  CHECK(outcome([] { throw ResourceError("no card"); }).status == 4);
  CHECK(outcome([] { throw std::bad_alloc(); }).status == 4);
}

TEST_CASE("ranks that have finished take the error of one that failed" * doctest::test_suite("parallel")) {
  const Communicator world = Communicator::world();
  CHECK_NOTHROW(run_together(world, [] {}));
  const auto fail_on_last = [&] {
    if (world.rank() == world.size() - 1) throw SolveError("stalled");
  };
  CHECK_THROWS_WITH_AS(run_together(world, fail_on_last, 600), "stalled", SolveError);
}

TEST_CASE("a rank that fails alone ends those that wait for it" * doctest::test_suite("aborts") * doctest::skip()) {
  const Communicator world = Communicator::world();
  const auto fail_before_barrier = [&] {
    if (world.rank() == 1) throw ResourceError("no room");
    world.barrier();
  };
  run_together(world.duplicate(), fail_before_barrier, 0.1);
  FAIL("the job was not aborted");
}

}  // namespace
}  // namespace infem
