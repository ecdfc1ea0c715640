#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "base/communicator.hpp"
#include "base/mpi_session.hpp"
#include "base/threads.hpp"

int main(int argc, char** argv) {
  const infem::MpiSession session;
  const infem::Communicator world = infem::Communicator::world();
  infem::use_threads(world, std::nullopt);
  doctest::Context context(argc, argv);
  if (world.rank() > 0) context.setOption("minimal", true);
  return context.run();
}
