#include <csignal>

#include "base/mpi_session.hpp"
#include "base/outcome.hpp"
#include "base/spin_limit.hpp"
#include "base/threads.hpp"
#include "cli/commands.hpp"

namespace {

int exit_status(const std::exception_ptr& error, bool speaks) {
  const auto [status, message] = infem::outcome_of(error);
  if (status == 1 && speaks) {
    infem::print_error("a fault in infem itself: " + message + "; please report it with the problem file");
  } else if (status != 0 && speaks) {
    infem::print_error(message);
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace infem;
  restart_with_short_spins(argv);
  stop_blas_threads();
  // A closed pipe or a limit on file size should be a write that fails, not the end of the run.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  int status = 0;
  const std::exception_ptr start_failure = error_of([&] {
    const MpiSession session;
    const Communicator meeting = Communicator::world().duplicate();
    const bool is_first = meeting.rank() == 0;
    const auto command = [&] { cli::run_command(cli::parse_arguments(argc, argv), is_first); };
    status = exit_status(error_of([&] { run_together(meeting, command); }), is_first);
    meeting.barrier();  // a launcher may end the job as soon as one rank has left with an error
  });
  return start_failure ? exit_status(start_failure, true) : status;
}
