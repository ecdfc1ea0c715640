#include "cli/outcome.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <limits>
#include <new>
#include <thread>
#include <vector>

#include "base/stopwatch.hpp"
#include "cli/console.hpp"
#include "infem/errors.hpp"

namespace infem::cli {
namespace {

using std::chrono::milliseconds;

bool completes_within(MPI_Request& request, double seconds) {
  for (const Stopwatch clock; clock.seconds() < seconds; std::this_thread::sleep_for(milliseconds(1))) {
    int complete = 0;
    MPI_Test(&request, &complete, MPI_STATUS_IGNORE);
    if (complete != 0) return true;
  }
  return false;
}

[[noreturn]] void abort_job(const Communicator& communicator, const Outcome& outcome) {
  print_error(fmt::format("on rank {}: {}", communicator.rank(), outcome.message));
  std::this_thread::sleep_for(milliseconds(100));  // a launcher drops the output that it has not yet forwarded
  MPI_Abort(communicator.handle(), outcome.status);
  std::_Exit(outcome.status);  // MPICH's may return while the launcher is still ending the job
}

}  // namespace

Outcome attempt(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const InputError& error) {
    return {2, error.what()};
  } catch (const SolveError& error) {
    return {3, error.what()};
  } catch (const ResourceError& error) {
    return {4, error.what()};
  } catch (const std::bad_alloc&) {
    return {4, "the host ran out of memory; use a coarser mesh or a lower laplace.rank, or more memory or nodes"};
  } catch (const std::exception& error) {
    return {1, fmt::format("a fault in infem itself: {}; please report it with the problem file", error.what())};
  }
}

int run_together(const Communicator& communicator, const std::function<void()>& work, double patience) {
  // On a communicator of its own, the meeting cannot be mistaken for a call that the other ranks are blocked in.
  MPI_Comm meeting = MPI_COMM_NULL;
  MPI_Comm_dup(communicator.handle(), &meeting);
  const Outcome own = attempt(work);

  std::vector<int> statuses(communicator.size());
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(&own.status, 1, MPI_INT, statuses.data(), 1, MPI_INT, meeting, &request);
  // Higher ranks wait longer, so that of several failed ranks usually one speaks.
  const double own_patience = patience + 0.25 * std::min(communicator.rank(), 16);
  if (!completes_within(request, own.status == 0 ? std::numeric_limits<double>::infinity() : own_patience)) {
    abort_job(communicator, own);
  }

  const auto first = std::ranges::find_if(statuses, [](int status) { return status != 0; });
  if (first - statuses.begin() == communicator.rank()) print_error(own.message);
  MPI_Barrier(meeting);  // a launcher may end the job as soon as one rank has left with an error
  MPI_Comm_free(&meeting);
  return first == statuses.end() ? 0 : *first;
}

}  // namespace infem::cli
