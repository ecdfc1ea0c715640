#pragma once

#include <mpi.h>

#include <cstddef>
#include <optional>
#include <string>

#include "infem/log.hpp"

namespace infem::api {

/// Where to run, as the command line's options say it. infem starts MPI at its first need, unless that is running.
struct Hardware {
  std::string device{};          ///< cpu, gpu, auto, cuda or opencl; if empty, INFEM_DEVICE, else cpu
  std::string solves{};          ///< for the linear solves alone; if empty, INFEM_SOLVES, else `device`
  std::optional<int> threads{};  ///< of each rank; by default its share of the cores
  std::string device_memory{};   ///< "0.5", "50%" or "4GiB"; if empty, all that is free
  bool reserve_memory = false;
  std::size_t chunk_cells = 0;  ///< 0 for what fits
  int groups = 1;               ///< of ranks, which split the work after the MAP point
  /// The ranks that share the work. infem keeps a duplicate, so it may be freed afterwards.
  MPI_Comm communicator = MPI_COMM_WORLD;

  static constexpr int max_threads = 1024, max_chunk_cells = 1 << 27;
};

/// Where the work runs.
struct HardwareReport {
  std::string kernels, solves;  ///< cpu, cuda or opencl
  std::string kernels_hardware, solves_hardware;
  int rank = 0, ranks = 1, threads = 1, groups = 1;
  std::optional<double> host_memory_bytes;    ///< free on this rank's node, if that is known
  std::optional<double> device_memory_bytes;  ///< the budget of one rank, if it has a device
  bool reserve_memory = false;
  std::size_t chunk_cells = 0;
  std::string text;  ///< all of this, for people
};

/// Opens the devices as a problem would. Throws ResourceError if one is missing. Collective.
[[nodiscard]] HardwareReport hardware(const Hardware& request = {}, const std::shared_ptr<Log>& log = {});

/// While one lives on every rank, Ctrl-C (SIGINT) makes a running call throw Interrupted at its next iteration, on all
/// ranks. The problem stays usable.
class Interruptible {
 public:
  /// Unless it `takes_signal`, this rank only follows the others.
  explicit Interruptible(bool takes_signal = true);
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  /// A signal that no call has answered goes to the handler that was there before.
  ~Interruptible();

 private:
  bool takes_signal_;
};

/// For a rank of the whole job that is ending with an error which the others may not know of. It waits some seconds
/// for them to do the same, and else ends the job, which would hang. If infem has not been used, it does nothing.
void leave_after_error(int exit_status);

}  // namespace infem::api
