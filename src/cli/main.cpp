#include <csignal>

#include "base/mpi_session.hpp"
#include "base/spin_limit.hpp"
#include "base/threads.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/outcome.hpp"

int main(int argc, char** argv) {
  using namespace infem;
  restart_with_short_spins(argv);
  stop_blas_threads();
  // A closed pipe or a limit on file size should be a write that fails, not the end of the run.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  int status = 0;
  const cli::Outcome start = cli::attempt([&] {
    const MpiSession session;
    const Communicator world = Communicator::world();
    status = cli::run_together(world, [&] { cli::run_command(cli::parse_arguments(argc, argv), world); });
  });
  if (start.status == 0) return status;
  cli::print_error(start.message);
  return start.status;
}
