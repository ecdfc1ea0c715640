#include "api/request.hpp"

#include <fmt/format.h>

#include "api/document.hpp"
#include "api/narrator.hpp"
#include "api/team.hpp"
#include "base/host_limits.hpp"
#include "base/printable.hpp"
#include "base/threads.hpp"
#include "infem/errors.hpp"
#include "study/format_bytes.hpp"
#include "study/text/hardware_reports.hpp"
#include "study/text/words.hpp"

namespace infem::api {
namespace {

void require_within(const char* name, double value, double least, double most) {
  if (value >= least && value <= most) return;
  throw InputError(fmt::format("{} is {}, but it must be from {} to {}", name, value, least, most));
}

}  // namespace

StudyRequest make_request(const Definition& definition, const Hardware& hardware, const Communicator& ranks) {
  StudyRequest request;
  ranks.agree_on_errors([&] {
    require_within("threads", hardware.threads.value_or(1), 1, Hardware::max_threads);
    require_within("chunk_cells", static_cast<double>(hardware.chunk_cells), 0, Hardware::max_chunk_cells);
    request.document = to_document(definition);
  });
  request.device = {hardware.device, hardware.solves, hardware.device_memory, hardware.reserve_memory,
                    hardware.chunk_cells};
  request.threads = hardware.threads;
  request.groups = hardware.groups;
  return request;
}

HardwareReport make_report(const HardwareSummary& summary, const Hardware& request, int rank) {
  HardwareReport report{.kernels = summary.kernels,
                        .solves = summary.solves,
                        .kernels_hardware = summary.kernels_hardware,
                        .solves_hardware = summary.solves_hardware,
                        .rank = rank,
                        .ranks = summary.ranks,
                        .threads = summary.threads,
                        .groups = summary.groups,
                        .host_memory_bytes = {},
                        .device_memory_bytes = summary.budget_bytes,
                        .reserve_memory = request.reserve_memory,
                        .chunk_cells = request.chunk_cells,
                        .text = row("device", placement_text(summary)) + row("parallel", parallel_text(summary))};
  if (const auto free = shared_memory_limit()) {
    report.host_memory_bytes = free->bytes;
    report.text += row("memory", format_bytes(free->bytes) + " free on the host");
  }
  if (summary.budget_bytes) {
    report.text +=
        row("", fmt::format("a budget of {} for each rank on the device, taken {}; kernels take {} at a time",
                            format_bytes(*summary.budget_bytes), request.reserve_memory ? "at once" : "as needed",
                            request.chunk_cells == 0 ? "what fits" : fmt::format("{} cells", request.chunk_cells)));
  }
  report.text = printable(report.text);
  return report;
}

HardwareReport hardware(const Hardware& request, const std::shared_ptr<Log>& log) {
  const Team team(request.communicator);
  return team.call([&] {
    const Communicator& ranks = team.ranks();
    Narrator narrator(log, ranks);
    const StudyRequest study = make_request({}, request, ranks);
    const int threads = static_cast<int>(ranks.max(use_threads(ranks, study.threads, narrator)));
    const Placement placement = open_placement(study.device, ranks, narrator);
    HardwareSummary summary;
    summary.kernels = placement.kernels->backend();
    summary.solves = placement.solves->backend();
    summary.kernels_hardware = placement.kernels->description();
    summary.solves_hardware = placement.solves->description();
    summary.ranks = ranks.size();
    summary.groups = request.groups;
    summary.threads = threads;
    if (const auto card = placement.accelerator())
      summary.budget_bytes = ranks.min(static_cast<double>(card->budget_bytes()));
    return make_report(summary, request, ranks.rank());
  });
}

}  // namespace infem::api
