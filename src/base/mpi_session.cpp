#include "base/mpi_session.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <mpi.h>
#include <sys/socket.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>

#include "base/environment.hpp"
#include "base/host_limits.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

#if defined(MPICH_VERSION) && !defined(I_MPI_VERSION) && !defined(CRAY_MPICH_VERSION)
constexpr bool is_plain_mpich = true;
#else
constexpr bool is_plain_mpich = false;
#endif

bool is_set(const char* name) { return std::getenv(name) != nullptr; }

/// What the environment says of the launcher.
struct Launch {
  std::string evidence;
  std::optional<int> copies;  ///< PMIx does not tell
};

std::optional<Launch> find_launch() {
  // Innermost first: an mpirun may itself run under srun. SLURM_NTASKS is no sign, since a batch script has it too.
  for (const char* name : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const auto copies = environment_integer(name);
    if (!copies) continue;
    const bool is_interactive_shell = std::string_view(name).starts_with("SLURM") && is_set("SLURM_PTY_PORT");
    return Launch{.evidence = fmt::format("{}={}", name, *copies), .copies = is_interactive_shell ? 1 : *copies};
  }
  if (const auto rank = environment_integer("PMIX_RANK")) {
    return Launch{.evidence = fmt::format("PMIX_RANK={}", *rank), .copies = std::nullopt};
  }
  return std::nullopt;
}

[[noreturn]] void refuse(const Launch& launch) {
  throw InputError(fmt::format(
      "infem was started by the launcher of another MPI ({}), so each copy would solve the whole problem alone and "
      "write the same files. Use the mpirun of infem's own MPI (in a checkout: ./infem --exec mpirun -n N infem ...; "
      "under Slurm with MPICH: srun --mpi=pmi2), or build infem against this launcher's MPI",
      launch.evidence));
}

/// MPICH without a PMIx library aborts in MPI_Init under a launcher that offers nothing else.
bool would_abort_on_pmix() {
  return is_plain_mpich && is_set("PMIX_RANK") && !is_set("PMI_FD") && !is_set("PMI_PORT") &&
         dlsym(RTLD_DEFAULT, "PMIx_Get_version") == nullptr;
}

/// The cores of the process that started this node's ranks: a rank's own mask may be narrowed by binding.
std::size_t launcher_core_count() {
  ucred launcher{};
  socklen_t size = sizeof(launcher);
  const auto socket = environment_integer("PMI_FD");
  const bool is_known = socket && getsockopt(*socket, SOL_SOCKET, SO_PEERCRED, &launcher, &size) == 0;
  return std::max(allowed_cores(is_known ? launcher.pid : 0).size(), allowed_cores().size());
}

/// MPICH spins while it waits, so with more ranks than cores each collective call costs a whole time slice.
void yield_if_crowded() {
  const auto local_ranks = environment_integer("MPI_LOCALNRANKS");
  if (!local_ranks) return;
  auto cores = static_cast<double>(launcher_core_count());
  if (const auto quota = cpu_quota()) cores = std::min(cores, std::ceil(*quota));
  if (*local_ranks <= cores) return;
  setenv("MPIR_CVAR_ENABLE_HEAVY_YIELD", "1", 0);
  // All ranks must pick the same collective algorithms, and another node may not be crowded.
  if (environment_integer("PMI_SIZE") == local_ranks) setenv("MPIR_CVAR_DEVICE_COLLECTIVES", "none", 0);
}

}  // namespace

MpiSession::MpiSession() {
  int running = 0;
  MPI_Initialized(&running);
  if (running != 0) return;

  const std::optional<Launch> launch = find_launch();
  if (launch && would_abort_on_pmix()) {
    if (launch->copies != 1) refuse(*launch);
    unsetenv("PMIX_RANK");  // a single copy needs no launcher
  }
  yield_if_crowded();

  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size == 1 && launch && launch->copies.value_or(environment_integer("PMIX_RANK").value_or(0) + 1) > 1) {
    MPI_Finalize();
    refuse(*launch);
  }
  started_ = true;
}

MpiSession::~MpiSession() {
  int ended = 0;  // by a program that uses MPI beside infem
  MPI_Finalized(&ended);
  if (started_ && ended == 0) MPI_Finalize();
}

}  // namespace infem
