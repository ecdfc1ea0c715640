#include "infem/study.hpp"

#include <array>
#include <sstream>

#include "api/interrupt_signal.hpp"
#include "api/narrator.hpp"
#include "api/request.hpp"
#include "api/team.hpp"
#include "base/printable.hpp"
#include "infem/errors.hpp"
#include "mesh/mfem_build.hpp"
#include "solvers/hypre_build.hpp"
#include "study/mesh_report.hpp"
#include "study/text/hardware_reports.hpp"
#include "study/text/reports.hpp"
#include "study/version.hpp"

namespace infem::api {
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

using Study = std::function<Report(StudyRequest, const Communicator&, Narrator&)>;

Report carry_out(const Definition& definition, const Hardware& hardware, const std::shared_ptr<Log>& log,
                 const Study& study) {
  const Team team(hardware.communicator);
  return team.call([&] {
    Narrator narrator(log, team.ranks());
    Report report = study(make_request(definition, hardware, team.ranks()), team.ranks(), narrator);
    report.text = printable(report.text);
    return report;
  });
}

Report report_on(const Summary& summary, const std::filesystem::path& folder) {
  return {closing_report(summary, folder.string()), summary_json(summary), {}};
}

}  // namespace

Report run(const Definition& definition, const std::filesystem::path& folder, const Hardware& hardware,
           const std::shared_ptr<Log>& log, const RunOptions& options) {
  const DelayedTermination termination;
  return carry_out(definition, hardware, log, [&](StudyRequest request, const auto& ranks, auto& narrator) {
    request.run = options;
    return report_on(run_study(request, folder, ranks, narrator), folder);
  });
}

Report forward(const Definition& definition, const std::vector<std::string>& at, const std::filesystem::path& folder,
               const Hardware& hardware, const std::shared_ptr<Log>& log, bool overwrite) {
  return carry_out(definition, hardware, log, [&](StudyRequest request, const auto& ranks, auto& narrator) {
    request.run.overwrite = overwrite;
    return report_on(forward_study(request, at, folder, ranks, narrator), folder);
  });
}

Report plan(const Definition& definition, const Hardware& hardware, const std::shared_ptr<Log>& log) {
  return carry_out(definition, hardware, log, [](const auto& request, const auto& ranks, auto& narrator) {
    const Plan plan = plan_study(request, ranks, narrator);
    return Report{plan_report(plan), plan_json(plan), plan.shortage};
  });
}

Report verify(const Definition& definition, const std::vector<std::string>& at,
              const std::vector<std::string>& direction, const Hardware& hardware, const std::shared_ptr<Log>& log) {
  return carry_out(definition, hardware, log, [&](const auto& request, const auto& ranks, auto& narrator) {
    const Verification verification = verify_study(request, {at, direction}, ranks, narrator);
    return Report{verification_report(verification.check), verification_json(verification),
                  verification.check.passed() ? ""
                                              : "the derivatives do not match finite differences; if the residual has "
                                                "a kink here (abs, min, max, where) or "
                                                "the PDE is nearly singular, try another --at"};
  });
}

Report describe_mesh(const std::string& file, const std::vector<std::string>& markers,
                     const std::shared_ptr<Log>& log) {
  Report report;
  take_turn([&] {
    Narrator narrator(log, Communicator::self());
    const MeshReport mesh = report_on_mesh(file, markers);
    for (const std::string& note : mesh.notes) narrator.note(note);
    report = {printable(mesh_table(mesh)), mesh_json(mesh), {}};
  });
  return report;
}

Report devices(bool check, const std::shared_ptr<Log>& log) {
  Report report;
  take_turn([&] {
    Narrator narrator(log, Communicator::self());
    const std::vector<BackendInfo> backends = list_backends();
    const LibraryBuilds libraries{
        .mfem = mfem_build_description(), .hypre = hypre_build_description(), .mpi = mpi_build_description()};
    std::optional<std::vector<CheckedDevice>> checks;
    if (check) checks = check_devices(backends, narrator);
    report.text = printable(devices_report(backends, libraries) + (checks ? checks_report(*checks) : ""));
    report.json = devices_json(backends, libraries, checks);
    try {
      if (checks) require_agreement(*checks);
    } catch (const SolveError& error) {
      report.failure = error.what();
    }
  });
  return report;
}

std::string_view version() { return infem::version(); }

}  // namespace infem::api
