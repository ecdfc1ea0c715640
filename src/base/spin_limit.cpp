#include "base/spin_limit.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <string>

namespace infem {

void restart_with_short_spins(char** arguments) {
  if (std::getenv("GOMP_SPINCOUNT") != nullptr || std::getenv("OMP_WAIT_POLICY") != nullptr) return;
  if (getauxval(AT_BASE) == 0) return;  // the dynamic loader was started by hand, and is what would start again
  std::string program(PATH_MAX, '\0');
  if (readlink("/proc/self/exe", program.data(), program.size() - 1) <= 0) return;
  setenv("GOMP_SPINCOUNT", "3000", 0);  // tens of microseconds: about what a sleep and a wake-up cost
  execv(program.c_str(), arguments);    // if this fails, the run is only at the mercy of other programs
}

}  // namespace infem
