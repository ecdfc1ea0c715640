#pragma once

#include <memory>

#include "device/device.hpp"

// A device keeps its spare memory without a lock, so a thread that works apart from the others needs one of its own.
namespace infem {

[[nodiscard]] std::shared_ptr<Device> make_cpu_device();

/// While one lives, `cpu_device` gives this thread the `device`. What is built under it must be used under it.
class CpuDeviceScope {
 public:
  explicit CpuDeviceScope(std::shared_ptr<Device> device);
  CpuDeviceScope(const CpuDeviceScope&) = delete;
  CpuDeviceScope& operator=(const CpuDeviceScope&) = delete;
  ~CpuDeviceScope();

 private:
  std::shared_ptr<Device> device_;
  const std::shared_ptr<Device>* outer_;
};

}  // namespace infem
