// Stands in for a vendor's OpenCL driver with several kinds of device. None opens: device i fails with -1000 - i.

#include <array>
#include <cstring>
#include <string_view>

#include "device/gpu/opencl_headers.hpp"

namespace {

struct Device {
  cl_device_type type;
  cl_bool shares_host_memory;
  std::string_view extensions;
};

std::array<Device, 5> devices = {{{CL_DEVICE_TYPE_CPU, CL_TRUE, "cl_khr_fp64"},
                                  {CL_DEVICE_TYPE_GPU, CL_TRUE, "cl_khr_fp64"},
                                  {CL_DEVICE_TYPE_GPU, CL_FALSE, "cl_khr_fp16"},
                                  {CL_DEVICE_TYPE_GPU, CL_FALSE, "cl_khr_fp64 cl_khr_device_uuid"},
                                  {CL_DEVICE_TYPE_GPU, CL_FALSE, "cl_khr_pci_bus_info cl_khr_fp64"}}};

cl_uint index_of(cl_device_id id) { return reinterpret_cast<Device*>(id) - devices.data(); }

cl_int list_devices(cl_platform_id, cl_device_type, cl_uint size, cl_device_id* ids, cl_uint* count) {
  for (cl_uint i = 0; i < size; ++i) ids[i] = reinterpret_cast<cl_device_id>(&devices.at(i));
  if (count != nullptr) *count = devices.size();
  return CL_SUCCESS;
}

cl_int describe_device(cl_device_id id, cl_device_info what, std::size_t room, void* target, std::size_t* needed) {
  const auto give_bytes = [&](const void* bytes, std::size_t size) {
    if (needed != nullptr) *needed = size;
    if (target != nullptr && room < size) return CL_INVALID_VALUE;
    if (target != nullptr) std::memcpy(target, bytes, size);
    return CL_SUCCESS;
  };
  const auto give = [&](auto value) { return give_bytes(&value, sizeof value); };
  const Device& device = devices.at(index_of(id));
  if (what == CL_DEVICE_EXTENSIONS) return give_bytes(device.extensions.data(), device.extensions.size() + 1);
  if (what == CL_DEVICE_TYPE) return give(device.type);
  if (what == CL_DEVICE_HOST_UNIFIED_MEMORY) return give(device.shares_host_memory);
  if (what == CL_DEVICE_COMPILER_AVAILABLE) return give(cl_bool{CL_TRUE});
  if (what == CL_DEVICE_MAX_WORK_GROUP_SIZE) return give(std::size_t{256});
  if (what == CL_DEVICE_UUID_KHR)
    return give(std::array<cl_uchar, CL_UUID_SIZE_KHR>{static_cast<cl_uchar>(index_of(id))});
  if (what == CL_DEVICE_PCI_BUS_INFO_KHR) return give(cl_device_pci_bus_info_khr{0, index_of(id), 0, 0});
  return CL_INVALID_VALUE;
}

cl_int list_platforms(cl_uint size, cl_platform_id* ids, cl_uint* count) {
  static cl_icd_dispatch api{};
  static cl_icd_dispatch* platform = &api;
  api.clGetDeviceIDs = list_devices;
  api.clGetDeviceInfo = describe_device;
  api.clGetPlatformInfo = [](auto...) { return CL_INVALID_VALUE; };
  api.clCreateContext = [](auto, auto, const cl_device_id* id, auto, auto, cl_int* status) {
    *status = -1000 - static_cast<cl_int>(index_of(*id));
    return cl_context{};
  };
  if (size > 0) *ids = reinterpret_cast<cl_platform_id>(&platform);
  if (count != nullptr) *count = 1;
  return CL_SUCCESS;
}

}  // namespace

void* clGetExtensionFunctionAddress(const char* name) {
  return std::string_view(name) == "clIcdGetPlatformIDsKHR" ? reinterpret_cast<void*>(list_platforms) : nullptr;
}
