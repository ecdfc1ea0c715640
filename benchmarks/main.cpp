// Times one product and one solve, in infem or in MFEM, and prints a JSON object. compare.py makes a table of these.
// `roofline` sets the kernels against the processor's limits instead, `blocks` times solves with several loads, and
// `direct` the steps of a direct solve.
#include <fmt/format.h>

#include <charconv>
#include <exception>
#include <string_view>
#include <vector>

#include "base/mpi_session.hpp"
#include "base/spin_limit.hpp"
#include "base/threads.hpp"
#include "device/selection.hpp"
#include "infem/errors.hpp"
#include "sides.hpp"

namespace infem::benchmark {
namespace {

constexpr const char* usage =
    "usage: infem-benchmark infem|mfem|roofline|blocks|direct CELLS THREADS; INFEM_DEVICE picks infem's device\n"
    "   or: infem-benchmark checkerboard SOLVES";

int parse_count(std::string_view text) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 1 || count > 1000) throw InputError(usage);
  return count;
}

void run(const std::vector<std::string_view>& arguments) {
  if (arguments.size() == 2 && arguments[0] == "checkerboard")
    return print_mfem_checkerboard(parse_count(arguments[1]));
  if (arguments.size() != 3) throw InputError(usage);
  const bool is_table = arguments[0] == "roofline" || arguments[0] == "blocks" || arguments[0] == "direct";
  if (!is_table && arguments[0] != "infem" && arguments[0] != "mfem") throw InputError(usage);
  const int cells = parse_count(arguments[1]);
  const Communicator world = Communicator::world();
  use_threads(world, parse_count(arguments[2]));
  if (is_table) {
    if (world.size() > 1) throw InputError("this table is that of one rank; start it without mpirun");
    if (arguments[0] == "direct") return print_direct(cells);
    return arguments[0] == "roofline" ? print_roofline(cells) : print_blocks(cells);
  }
  const Timings timings = arguments[0] == "mfem"
                              ? time_mfem(cells, world)
                              : time_infem(cells, world, open_placement({}, world, Reporter::silent()));
  if (world.rank() > 0) return;
  fmt::println(R"({{"apply_seconds": {}, "solve_seconds": {}, "again_seconds": {}, "iterations": {}, "energy": {}}})",
               timings.apply_seconds, timings.solve_seconds, timings.again_seconds, timings.iterations, timings.energy);
}

}  // namespace
}  // namespace infem::benchmark

int main(int argc, char** argv) {
  infem::restart_with_short_spins(argv);
  infem::stop_blas_threads();
  try {
    const infem::MpiSession session;
    infem::benchmark::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    fmt::println(stderr, "error: {}", error.what());
    return 1;
  }
}
