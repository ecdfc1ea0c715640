#include "base/outcome.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <thread>
#include <vector>

#include "base/printable.hpp"
#include "base/stopwatch.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

using std::chrono::milliseconds;

enum Status : std::uint8_t { fault = 1, bad_input = 2, no_convergence = 3, no_resource = 4, interrupted = 130 };

bool completes_within(MPI_Request& request, double seconds) {
  for (const Stopwatch clock; clock.seconds() < seconds; std::this_thread::sleep_for(milliseconds(1))) {
    int complete = 0;
    MPI_Test(&request, &complete, MPI_STATUS_IGNORE);
    if (complete != 0) return true;
  }
  return false;
}

}  // namespace

std::exception_ptr error_of(const std::function<void()>& work) {
  try {
    work();
    return nullptr;
  } catch (const std::exception&) {
    return std::current_exception();
  }
}

Outcome outcome_of(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
    return {};
  } catch (const InputError& thrown) {
    return {bad_input, thrown.what()};
  } catch (const SolveError& thrown) {
    return {no_convergence, thrown.what()};
  } catch (const ResourceError& thrown) {
    return {no_resource, thrown.what()};
  } catch (const Interrupted& thrown) {
    return {interrupted, thrown.what()};
  } catch (const std::bad_alloc&) {
    return {no_resource,
            "the host ran out of memory; use a coarser mesh or a lower laplace.rank, or more memory or nodes"};
  } catch (const std::exception& thrown) {
    return {fault, thrown.what()};
  }
}

void throw_first_error(const Communicator& ranks, int first, const std::exception_ptr& own) {
  if (first >= ranks.size()) return;
  std::vector<char> report;
  if (ranks.rank() == first && ranks.size() > 1) {
    const Outcome outcome = outcome_of(own);
    report.assign(outcome.message.begin(), outcome.message.end());
    report.push_back(static_cast<char>(outcome.status));
  }
  if (ranks.size() > 1) report = ranks.gather_all(report);
  if (ranks.rank() == first) std::rethrow_exception(own);
  const std::string message(report.begin(), report.end() - 1);
  switch (static_cast<unsigned char>(report.back())) {
    case bad_input:
      throw InputError(message);
    case no_convergence:
      throw SolveError(message);
    case no_resource:
      throw ResourceError(message);
    case interrupted:
      throw Interrupted(message);
    default:
      // A user's function has mostly failed on every rank, and each keeps the type of its error.
      if (own && outcome_of(own).status == fault) std::rethrow_exception(own);
      throw std::runtime_error(fmt::format("on rank {}: {}", first, message));
  }
}

void run_together(const Communicator& meeting, const std::function<void()>& work, double patience) {
  if (meeting.size() == 1) return work();
  MPI_Barrier(meeting.handle());  // so that a rank that comes late is not taken for one that waits
  const std::exception_ptr own = error_of(work);
  int first = own ? meeting.rank() : meeting.size();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, meeting.handle(), &request);
  // Higher ranks wait longer, so that of several failed ranks usually one speaks.
  if (own && !completes_within(request, patience + 0.25 * std::min(meeting.rank(), 16))) {
    abort_job(meeting, outcome_of(own));
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  throw_first_error(meeting, first, own);
}

void print_error(std::string_view message) {
  static_cast<void>(std::fputs(fmt::format("error: {}\n", printable(message)).c_str(), stderr));
}

void abort_job(const Communicator& ranks, const Outcome& outcome) {
  print_error(fmt::format("on rank {}: {}", ranks.rank(), outcome.message));
  std::this_thread::sleep_for(milliseconds(100));  // a launcher drops the output that it has not yet forwarded
  MPI_Abort(ranks.handle(), outcome.status);
  std::_Exit(outcome.status);  // MPICH's may return while the launcher is still ending the job
}

}  // namespace infem
