#include "base/mpi_turn.hpp"

#include <mpi.h>

namespace infem {

std::unique_lock<std::recursive_mutex> take_mpi_turn() {
  static std::recursive_mutex turn;
  return std::unique_lock(turn);
}

bool threads_may_call_mpi() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return level >= MPI_THREAD_SERIALIZED;
}

}  // namespace infem
