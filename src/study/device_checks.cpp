#include "study/device_checks.hpp"

#include <fmt/format.h>

#include "infem/errors.hpp"
#include "operators/gpu/check.hpp"

namespace infem {

std::vector<CheckedDevice> check_devices(const std::vector<BackendInfo>& backends, Reporter& reporter) {
  std::vector<CheckedDevice> checked;
  for (const BackendInfo& backend : backends) {
    if (backend.name == cpu_device()->backend() || !backend.problem.empty()) continue;
    DeviceRequest request;
    request.device = request.solves = backend.name;
    const auto device = open_placement(request, Communicator::self()).kernels;
    reporter.note(fmt::format("checking {} through {}", device->description(), backend.name));
    DeviceCheck check = check_vector_kernels(device);
    for (KernelCheck& kernel : check_element_kernels(device)) check.kernels.push_back(std::move(kernel));
    checked.push_back({backend.name, device->description(), std::move(check)});
  }
  if (checked.empty()) reporter.note("there is no device to check against the CPU");
  return checked;
}

void require_agreement(const std::vector<CheckedDevice>& devices) {
  for (const CheckedDevice& device : devices) {
    const auto wrong = std::ranges::find_if_not(device.check.kernels, &KernelCheck::passed);
    if (wrong == device.check.kernels.end()) continue;
    throw SolveError(fmt::format(
        "the kernel \"{}\" on {} through {} differs from the CPU's by {:.1e}, where rounding explains {:.0e}; do not "
        "trust results from this device, and check its driver",
        wrong->kernel, device.name, device.backend, wrong->relative_error, wrong->tolerance));
  }
}

}  // namespace infem
