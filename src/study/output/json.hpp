#pragma once

#include <string>
#include <vector>

#include "device/selection.hpp"
#include "study/device_checks.hpp"
#include "study/study.hpp"
#include "study/summary.hpp"

// Numbers read back exactly, one that is not finite is null, and bytes that are not UTF-8 become U+FFFD.
namespace infem {

std::string summary_json(const Summary& summary);

std::string verification_json(const Verification& verification);

std::string plan_json(const Plan& plan);

/// How the libraries under infem were built, in words.
struct LibraryBuilds {
  std::string mfem, hypre, mpi;
};

std::string devices_json(const std::vector<BackendInfo>& backends, const LibraryBuilds& libraries,
                         const std::optional<std::vector<CheckedDevice>>& checks);

}  // namespace infem
