#include <doctest/doctest.h>

#include <new>

#include "cli/outcome.hpp"
#include "infem/errors.hpp"

namespace infem::cli {
namespace {

TEST_CASE("each kind of error has its exit status") {
  CHECK(attempt([] {}).status == 0);
  CHECK(attempt([] { throw std::logic_error("a bug"); }).status == 1);
  CHECK(attempt([] { throw InputError("bad"); }).status == 2);
  CHECK(attempt([] { throw SolveError("stalled"); }).status == 3);
  CHECK(attempt([] { throw ResourceError("no card"); }).status == 4);
  CHECK(attempt([] { throw std::bad_alloc(); }).status == 4);
}

TEST_CASE("ranks that have finished take the status of one that failed" * doctest::test_suite("parallel")) {
  const Communicator world = Communicator::world();
  CHECK(run_together(world, [] {}) == 0);
  const auto fail_on_last = [&] {
    if (world.rank() == world.size() - 1) throw SolveError("this message is expected");
  };
  CHECK(run_together(world, fail_on_last, 600) == 3);
}

TEST_CASE("a rank that fails alone ends those that wait for it" * doctest::test_suite("aborts") * doctest::skip()) {
  const Communicator world = Communicator::world();
  const auto fail_before_barrier = [&] {
    if (world.rank() == 1) throw ResourceError("no room");
    world.barrier();
  };
  run_together(world, fail_before_barrier, 0.1);
  FAIL("the job was not aborted");
}

}  // namespace
}  // namespace infem::cli
