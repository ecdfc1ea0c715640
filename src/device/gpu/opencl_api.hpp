#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "device/gpu/driver.hpp"
#include "device/gpu/opencl_headers.hpp"

namespace infem::opencl {

/// A device, with the entry points of its vendor's driver.
struct DeviceHandle {
  const cl_icd_dispatch* api;
  cl_platform_id platform;
  cl_device_id id;
};

/// Throws a ResourceError unless `status` is success.
void check(cl_int status, std::string_view action);

/// The answer of one of the clGet...Info functions, which `query(size, value, size_returned)` calls; empty if none.
template <class Query>
std::string text_of(const Query& query) {
  std::size_t size = 0;
  if (query(0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  if (query(size, text.data(), nullptr) != CL_SUCCESS) return {};
  text.erase(text.find_last_not_of(std::string_view("\0 \n", 3)) + 1);
  return text;
}

std::string device_text(const DeviceHandle& device, cl_device_info what);
std::string platform_text(const DeviceHandle& device, cl_platform_info what);

/// Zeros if the driver does not know `what`.
template <class T>
T device_value(const DeviceHandle& device, cl_device_info what) {
  T value{};
  return device.api->clGetDeviceInfo(device.id, what, sizeof(T), &value, nullptr) == CL_SUCCESS ? value : T{};
}

bool has_extension(const DeviceHandle& device, std::string_view name);

std::unique_ptr<Driver> open_driver(const DeviceHandle& device, const DeviceInfo& info);

}  // namespace infem::opencl
