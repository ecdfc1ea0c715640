#include "study/format_bytes.hpp"
#include "study/report/sections.hpp"
#include "study/text/hardware_reports.hpp"
#include "study/text/words.hpp"

namespace infem::report {

Html hardware_section(const Summary& summary, double report_seconds) {
  const HardwareSummary& hardware = summary.hardware;
  Html rows;
  if (!hardware.kernels.empty())
    rows += fact("device", placement_text(hardware)) + fact("parallel", parallel_text(hardware));
  rows += fact("time",
               fmt::format("{}, of which {:.3f} s made this page", format_duration(summary.seconds), report_seconds));
  Table stages({"stage", "time", "share", "its files", "PDE solves", "peak memory", "on the device"});
  for (const StageSummary& stage : summary.stages) {
    const char* start =
        std::array{"", ", from its checkpoint", ", as stored"}.at(static_cast<std::size_t>(stage.start));
    stages.add({stage.name + start, format_duration(stage.seconds), meter(stage.seconds / summary.seconds),
                format_duration(stage.output_seconds), fmt::format("{}", fmt::group_digits(stage.counts.fine_solves)),
                format_bytes(stage.peak_memory_bytes),
                stage.peak_device_bytes > 0 ? format_bytes(stage.peak_device_bytes) : ""});
  }
  return facts(rows) + stages.finish();
}

}  // namespace infem::report
