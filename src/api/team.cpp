#include "api/team.hpp"

#include <mutex>
#include <vector>

#include "api/interrupt_signal.hpp"
#include "base/interruption.hpp"
#include "base/mpi_session.hpp"
#include "base/outcome.hpp"
#include "infem/errors.hpp"

namespace infem::api {
namespace {

struct Process {
  std::recursive_mutex turn;
  std::mutex releases_lock;
  std::vector<std::function<void()>> releases;
  std::optional<Communicator> leaving;  // all ranks of the job, once they have worked together

  /// Never destroyed, since a user's static objects may be released after any of the library's.
  static Process& get() {
    static auto* const process = new Process;
    return *process;
  }
};

bool has_mpi_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

void run_releases() {
  Process& process = Process::get();
  while (true) {
    const std::unique_lock turn(process.turn, std::try_to_lock);
    if (!turn) return;
    std::unique_lock lock(process.releases_lock);
    const auto releases = std::exchange(process.releases, {});
    lock.unlock();
    if (releases.empty()) return;
    for (const auto& release : releases) release();
  }
}

Communicator duplicate_of(MPI_Comm communicator) {
  std::optional<Communicator> copy;
  take_turn([&] {
    if (communicator == MPI_COMM_NULL) throw InputError("the communicator is null, so this rank is not among its own");
    copy = Communicator(communicator).duplicate();
    std::optional<Communicator>& leaving = Process::get().leaving;
    if (!leaving && copy->size() > 1 && copy->size() == Communicator::world().size()) leaving = copy->duplicate();
  });
  return copy.value();
}

}  // namespace

void take_turn(const std::function<void()>& work) {
  const std::exception_ptr error = error_of([&] {
    const std::scoped_lock turn(Process::get().turn);
    if (has_mpi_ended()) throw InputError("MPI has been finalized, and infem cannot work without it");
    static const MpiSession session;
    work();
  });
  run_releases();
  if (error) std::rethrow_exception(error);
}

void release_in_turn(std::function<void()> release) {
  {
    const std::scoped_lock lock(Process::get().releases_lock);
    Process::get().releases.push_back(std::move(release));
  }
  run_releases();
}

Team::Team(MPI_Comm communicator) : ranks_(duplicate_of(communicator)), meeting_(duplicate_of(communicator)) {}

void Team::run(const std::function<void()>& work) const {
  take_turn([&] {
    run_together(meeting_, [&] {
      const InterruptibleRanks interruptible(is_interruptible() ? ranks_.size() : 0);
      work();
    });
  });
}

void leave_after_error(int exit_status) {
  const std::optional<Communicator>& all = Process::get().leaving;
  if (!all || has_mpi_ended() || all->all_arrive_within(usual_patience)) return;
  abort_job(*all, {exit_status, "this rank has failed alone, so the others are ended too"});
}

}  // namespace infem::api
