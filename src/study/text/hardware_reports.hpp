#pragma once

#include <string>
#include <vector>

#include "study/output/json.hpp"

// What the user reads about devices and memory.
namespace infem {

/// Where kernels and solves run, without a line break.
std::string placement_text(const HardwareSummary& hardware);
/// Likewise the ranks and threads.
std::string parallel_text(const HardwareSummary& hardware);
/// The estimates are of one rank.
std::string hardware_report(const HardwareSummary& hardware, double host_bytes, double device_bytes);
std::string plan_report(const Plan& plan);
std::string devices_report(const std::vector<BackendInfo>& backends, const LibraryBuilds& libraries);
std::string checks_report(const std::vector<CheckedDevice>& devices);

}  // namespace infem
