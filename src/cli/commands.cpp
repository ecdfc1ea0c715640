#include "cli/commands.hpp"

#include <array>
#include <sstream>

#include "cli/console.hpp"
#include "cli/hardware_reports.hpp"
#include "cli/reports.hpp"
#include "cli/text.hpp"
#include "infem/errors.hpp"
#include "mesh/mfem_build.hpp"
#include "solvers/hypre_build.hpp"
#include "study/mesh_report.hpp"

namespace infem::cli {
namespace {

/// The library's own description, on one line. MPICH's goes on to list its compiler's flags, which are left out.
std::string mpi_build_description() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> buffer{};
  int length = 0;
  MPI_Get_library_version(buffer.data(), &length);
  std::istringstream lines(buffer.data());
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    if (!text.empty() && line.find("Device") == std::string::npos) continue;
    if (!text.empty()) text += ";";
    std::istringstream words(line);
    for (std::string word; words >> word;) text += (text.empty() ? "" : " ") + word;
  }
  return text;
}

void run(const Arguments& arguments, const Communicator& communicator, Console& console) {
  const Summary summary = run_study(arguments.study, arguments.out, communicator, console);
  console.message(closing_report(summary, arguments.out));
}

void forward(const Arguments& arguments, const Communicator& communicator, Console& console) {
  const Summary summary = forward_study(arguments.study, arguments.verify.at, arguments.out, communicator, console);
  console.message(closing_report(summary, arguments.out));
}

void plan(const Arguments& arguments, const Communicator& communicator, Console& console) {
  const Plan plan = plan_study(arguments.study, communicator, console);
  console.result(arguments.json ? plan_json(plan) : printable(plan_report(plan)));
  if (!plan.shortage.empty()) throw ResourceError(plan.shortage);
}

void verify(const Arguments& arguments, const Communicator& communicator, Console& console) {
  const Verification verification = verify_study(arguments.study, arguments.verify, communicator, console);
  console.result(arguments.json ? verification_json(verification) : verification_report(verification.check));
  if (verification.check.passed()) return;
  throw SolveError(
      "the derivatives do not match finite differences; if the residual has a kink here (abs, min, max, where) or "
      "the PDE is nearly singular, try another --at");
}

void describe_mesh(const Arguments& arguments, const Communicator& communicator, Console& console) {
  communicator.agree_on_errors([&] {
    if (communicator.rank() != 0) return;
    const MeshReport report = report_on_mesh(arguments.mesh_file, arguments.marker_files);
    for (const std::string& note : report.notes) console.note(note);
    console.result(arguments.json ? mesh_json(report) : printable(mesh_table(report)));
  });
}

void list_devices(const Arguments& arguments, Console& console) {
  const std::vector<BackendInfo> backends = list_backends();
  const LibraryBuilds libraries{
      .mfem = mfem_build_description(), .hypre = hypre_build_description(), .mpi = mpi_build_description()};
  if (!arguments.json) console.result(printable(devices_report(backends, libraries)));
  std::optional<std::vector<CheckedDevice>> checks;
  if (arguments.check) checks = check_devices(backends, console);
  if (arguments.json) console.result(devices_json(backends, libraries, checks));
  if (!checks) return;
  if (!arguments.json) console.result(printable(checks_report(*checks)));
  require_agreement(*checks);
}

}  // namespace

void run_command(const Arguments& arguments, const Communicator& communicator) {
  Console console(communicator.rank() == 0);
  switch (arguments.command) {
    case Arguments::Command::print_text:
      return console.result(arguments.text);
    case Arguments::Command::run:
      return run(arguments, communicator, console);
    case Arguments::Command::forward:
      return forward(arguments, communicator, console);
    case Arguments::Command::plan:
      return plan(arguments, communicator, console);
    case Arguments::Command::verify:
      return verify(arguments, communicator, console);
    case Arguments::Command::mesh:
      return describe_mesh(arguments, communicator, console);
    case Arguments::Command::devices:
      if (communicator.rank() == 0) list_devices(arguments, console);
      return;
  }
}

}  // namespace infem::cli
