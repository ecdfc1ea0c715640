#pragma once

#include <mutex>

namespace infem {

/// Held around each call of a library that uses MPI or has global state, as hypre and MUMPS do. A Communicator of one
/// rank makes no MPI call while it computes, so threads can then solve side by side, each with a model of its own.
[[nodiscard]] std::unique_lock<std::recursive_mutex> take_mpi_turn();

/// Whether MPI was started such that threads other than the first may take that turn.
[[nodiscard]] bool threads_may_call_mpi();

}  // namespace infem
