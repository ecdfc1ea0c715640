#include "study/text/hardware_reports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "study/format_bytes.hpp"
#include "study/text/words.hpp"

namespace infem {
namespace {

std::string device_text(const DeviceInfo& device) {
  std::string text = device.name;
  if (device.memory_bytes > 0) text += ", " + format_bytes(static_cast<double>(device.memory_bytes));
  text += device.double_precision ? ", double precision" : ", no double precision";
  return device.problem.empty() ? text : text + "; unusable: " + device.problem;
}

std::string unknowns_text(double count) {
  return count < 1e15 ? count_of(static_cast<std::int64_t>(count), "unknown") : fmt::format("{:.3g} unknowns", count);
}

std::string stage_row(const Plan& plan, std::string_view label,
                      const std::function<std::string(const StagePlan&)>& cell) {
  std::string line = fmt::format("{:<24}", label);
  for (const StagePlan& stage : plan.stages) line += fmt::format(" {:>14}", cell(stage));
  return line + "\n";
}

/// A column for each stage, and a row for each item that some stage has.
std::string memory_table(const Plan& plan, std::string_view title, double MemoryItem::* bytes) {
  std::vector<std::string> names;
  for (const StagePlan& stage : plan.stages) {
    for (const MemoryItem& item : stage.memory.items) {
      if (item.*bytes > 0 && std::ranges::count(names, item.name) == 0) names.push_back(item.name);
    }
  }
  const auto sum_row = [&](const std::string& name, bool of_all) {
    return stage_row(plan, "  " + name, [&](const StagePlan& stage) {
      double sum = 0;
      for (const MemoryItem& item : stage.memory.items) sum += of_all || item.name == name ? item.*bytes : 0;
      return sum > 0 ? format_bytes(sum) : "-";
    });
  };
  std::string text = "\n" + stage_row(plan, title, &StagePlan::name);
  for (const std::string& name : names) text += sum_row(name, false);
  return text + sum_row("total", true);
}

}  // namespace

std::string placement_text(const HardwareSummary& hardware) {
  const std::string text =
      hardware.kernels == hardware.solves
          ? fmt::format("kernels and solves on {} ({})", hardware.kernels, hardware.kernels_hardware)
          : fmt::format("kernels on {} ({}), solves on {} ({})", hardware.kernels, hardware.kernels_hardware,
                        hardware.solves, hardware.solves_hardware);
  return hardware.fallback.empty() ? text : text + ", after auto fell back from the card";
}

std::string parallel_text(const HardwareSummary& hardware) {
  const std::string text = count_of(hardware.ranks, "rank") + " of " + count_of(hardware.threads, "thread");
  return hardware.groups > 1 ? fmt::format("{}, in {} groups", text, hardware.groups) : text;
}

std::string hardware_report(const HardwareSummary& hardware, double host_bytes, double device_bytes) {
  std::string memory = fmt::format("an estimated {} for a rank", format_bytes(host_bytes));
  if (hardware.budget_bytes) {
    memory += fmt::format(", and {} of its {} on the device", format_bytes(device_bytes),
                          format_bytes(*hardware.budget_bytes));
  }
  return row("device", placement_text(hardware)) + row("parallel", parallel_text(hardware)) + row("memory", memory);
}

std::string plan_report(const Plan& plan) {
  std::string text = row("parameter", unknowns_text(plan.parameter_dofs)) +
                     row("state", unknowns_text(plan.state_dofs)) + row("solver", plan.solver) +
                     hardware_report(plan.hardware, plan.host_bytes, plan.device_bytes) +
                     memory_table(plan, "host memory of a rank", &MemoryItem::host_bytes);
  if (!plan.hardware.budget_bytes) return text;
  return text + memory_table(plan, "device memory of a rank", &MemoryItem::device_bytes) +
         stage_row(plan, "coefficients",
                   [](const StagePlan& stage) { return stage.recomputes ? "recomputed" : "stored"; });
}

std::string devices_report(const std::vector<BackendInfo>& backends, const LibraryBuilds& libraries) {
  std::string text;
  for (const BackendInfo& backend : backends) {
    const std::string version = backend.version.empty() ? "" : " (" + backend.version + ")";
    text += row(backend.name, backend.problem.empty() ? "available" + version : "unavailable: " + backend.problem);
    for (const DeviceInfo& device : backend.devices) text += row("", device_text(device));
  }
  return text + "\n" + row("MFEM", libraries.mfem) + row("hypre", libraries.hypre) + row("MPI", libraries.mpi);
}

std::string checks_report(const std::vector<CheckedDevice>& devices) {
  std::string text;
  for (const CheckedDevice& device : devices) {
    const double bandwidth = device.check.copy_bytes_per_second;
    text += "\n" + row(device.backend, fmt::format("{} copies {:.3g} GB/s", device.name, bandwidth / 1e9));
    text +=
        fmt::format("{:<40} {:>8} {:>9} {:>9} {:>7} {:>7}\n", "kernel", "error", "tolerance", "ms", "GB/s", "of copy");
    for (const KernelCheck& kernel : device.check.kernels) {
      text +=
          fmt::format("{:<40} {:>8.1e} {:>9.0e} {:>9.3f} {:>7.1f} {:>5.0f} %{}\n", kernel.kernel, kernel.relative_error,
                      kernel.tolerance, 1e3 * kernel.seconds, kernel.bytes_per_second() / 1e9,
                      100 * kernel.bytes_per_second() / bandwidth, kernel.passed() ? "" : "  FAILED");
    }
  }
  return text;
}

}  // namespace infem
