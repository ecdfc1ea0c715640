// Vendors' drivers are loaded here as the cl_khr_icd extension defines, and not through a libOpenCL: conda's overlooks
// the system's cards, the system's overlooks conda's PoCL, and a loader that sees two PoCLs crashes.
#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mpi.h>
#include <omp.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "device/gpu/opencl_api.hpp"
#include "device/gpu/shared_library.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace opencl {

std::string device_text(const DeviceHandle& device, cl_device_info what) {
  return text_of([&](std::size_t size, void* value, std::size_t* returned) {
    return device.api->clGetDeviceInfo(device.id, what, size, value, returned);
  });
}

std::string platform_text(const DeviceHandle& device, cl_platform_info what) {
  return text_of([&](std::size_t size, void* value, std::size_t* returned) {
    return device.api->clGetPlatformInfo(device.platform, what, size, value, returned);
  });
}

bool has_extension(const DeviceHandle& device, std::string_view name) {
  return (device_text(device, CL_DEVICE_EXTENSIONS) + ' ').find(fmt::format("{} ", name)) != std::string::npos;
}

}  // namespace opencl

namespace {

namespace fs = std::filesystem;
using opencl::device_value;
using opencl::DeviceHandle;

/// Where the environment that holds MPI registers its own drivers; empty if nowhere. It is found at run time, since a
/// wheel may be built in one environment and run in another.
fs::path environment_vendors() {
  Dl_info mpi{};
  if (dladdr(reinterpret_cast<const void*>(&PMPI_Init), &mpi) == 0) return {};
  std::error_code missing;
  return fs::canonical(fs::path(mpi.dli_fname).parent_path() / "../etc/OpenCL/vendors", missing);
}

/// As with other loaders, OCL_ICD_VENDORS replaces the usual folders with a folder, an .icd file or a library.
std::vector<fs::path> places_to_search() {
  if (const std::string chosen = environment_variable("OCL_ICD_VENDORS"); !chosen.empty()) return {chosen};
  const fs::path of_system = "/etc/OpenCL/vendors", of_environment = environment_vendors();
  if (of_environment.empty() || of_environment == of_system) return {of_system};
  return {of_environment, of_system};
}

std::vector<std::string> driver_libraries(const std::vector<fs::path>& places) {
  std::vector<std::string> libraries;
  std::istringstream named(environment_variable("OCL_ICD_FILENAMES"));
  for (std::string library; std::getline(named, library, ':');) libraries.push_back(library);
  for (const fs::path& place : places) {
    if (place.filename().string().find(".so") != std::string::npos) libraries.push_back(place);
    std::set<fs::path> files = {place};
    std::error_code error;
    for (fs::directory_iterator entry(place, error); !error && entry != fs::end(entry); entry.increment(error)) {
      files.insert(entry->path());
    }
    for (const fs::path& file : files) {
      std::string library;
      if (file.extension() != ".icd" || !std::getline(std::ifstream(file), library)) continue;
      libraries.push_back(library.substr(0, library.find_last_not_of(" \r") + 1));
    }
  }
  std::erase(libraries, "");
  return libraries;
}

/// Drivers read these once, when they are loaded. The user's own values stand.
void set_driver_defaults() {
  const std::string threads = std::to_string(omp_get_max_threads());  // PoCL would take every core in every rank
  setenv("POCL_CPU_MAX_CU_COUNT", threads.c_str(), 0);
  setenv("POCL_MAX_PTHREAD_COUNT", threads.c_str(), 0);
  // PoCL 7.1 gives wrong values where it recomputes them after a barrier, in kernels that reuse their shared memory.
  setenv("POCL_PREGION_VALUE_REMAT", "0", 0);
  // Drivers apply the visible-devices variables themselves, but AMD's reads this one under HIP only.
  if (const char* visible = std::getenv("HIP_VISIBLE_DEVICES")) setenv("GPU_DEVICE_ORDINAL", visible, 0);
}

/// The list from one of the clGet...IDs functions, which `query(size, ids, count)` calls.
template <class Id, class Query>
std::vector<Id> ids_of(const Query& query) {
  cl_uint count = 0;
  if (query(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  opencl::check(query(count, ids.data(), nullptr), "list the devices");
  return ids;
}

std::vector<DeviceHandle> devices_of(const std::string& library) {
  void* (*find_extension)(const char*) = nullptr;
  SharedLibrary(library).bind(find_extension, "clGetExtensionFunctionAddress");
  const auto list_platforms =
      reinterpret_cast<cl_int (*)(cl_uint, cl_platform_id*, cl_uint*)>(find_extension("clIcdGetPlatformIDsKHR"));
  if (list_platforms == nullptr) throw ResourceError(library + " is not an installable OpenCL driver");
  std::vector<DeviceHandle> devices;
  for (cl_platform_id platform : ids_of<cl_platform_id>(list_platforms)) {
    const auto* api = *reinterpret_cast<const cl_icd_dispatch* const*>(platform);  // every object starts with it
    const auto list_devices = [&](cl_uint size, cl_device_id* ids, cl_uint* count) {
      return api->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, size, ids, count);
    };
    for (cl_device_id id : ids_of<cl_device_id>(list_devices)) devices.push_back({api, platform, id});
  }
  if (devices.empty()) throw ResourceError(library + " shows no device");
  return devices;
}

std::string identity_of(const DeviceHandle& device) {
  if (opencl::has_extension(device, "cl_khr_device_uuid")) {
    using Uuid = std::array<unsigned char, CL_UUID_SIZE_KHR>;
    if (const auto uuid = device_value<Uuid>(device, CL_DEVICE_UUID_KHR); uuid != Uuid{}) {
      return fmt::format("{:02x}", fmt::join(uuid, ""));
    }
  }
  if (opencl::has_extension(device, "cl_khr_pci_bus_info")) {
    const auto pci = device_value<std::array<cl_uint, 4>>(device, CL_DEVICE_PCI_BUS_INFO_KHR);
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci[0], pci[1], pci[2], pci[3]);
  }
  if (opencl::has_extension(device, "cl_amd_device_attribute_query")) {
    constexpr cl_device_info topology_amd = 0x4037;  // 24 bytes that end with the bus, the device and the function
    const auto topology = device_value<std::array<unsigned char, 24>>(device, topology_amd);
    if (topology[0] != 0) return fmt::format("{:02x}:{:02x}.{:x}", topology[21], topology[22], topology[23]);
  }
  return {};
}

Candidate candidate_for(const DeviceHandle& device) {
  constexpr std::size_t least_block = 256;
  DeviceInfo info{.name = opencl::device_text(device, CL_DEVICE_NAME),
                  .identity = identity_of(device),
                  .memory_bytes = device_value<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
                  .is_card = (device_value<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0,
                  .double_precision = opencl::has_extension(device, "cl_khr_fp64"),
                  .problem = {}};
  if (!info.double_precision) {
    info.problem = "it has no double precision";
  } else if (device_value<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) {
    info.problem = "its driver has no compiler";
  } else if (device_value<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE) < least_block) {
    info.problem = fmt::format("it cannot run groups of {} threads", least_block);
  }
  return {info, device_value<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE,
          [device, info] { return opencl::open_driver(device, info); }};
}

}  // namespace

Discovery discover_opencl(bool cards_only) {
  set_driver_defaults();
  const std::vector<fs::path> places = places_to_search();
  Discovery found;
  std::set<std::string> versions;
  std::set<cl_device_id> seen;  // a driver may be registered twice
  std::string reasons;
  bool skip_pocl = cards_only;
  for (const std::string& library : driver_libraries(places)) {
    const bool is_pocl = fs::path(library).filename().string().starts_with("libpocl");
    if (is_pocl && skip_pocl) continue;
    try {
      for (const DeviceHandle& device : devices_of(library)) {
        if (!seen.insert(device.id).second) continue;
        found.candidates.push_back(candidate_for(device));
        versions.insert(fmt::format("{} {}", opencl::platform_text(device, CL_PLATFORM_NAME),
                                    opencl::device_text(device, CL_DRIVER_VERSION)));
      }
      skip_pocl = skip_pocl || is_pocl;
    } catch (const ResourceError& error) {
      reasons += fmt::format(" ({})", error.what());
    }
  }
  if (found.candidates.empty()) {
    const std::vector<std::string> names(places.begin(), places.end());
    throw ResourceError(
        fmt::format("no OpenCL {} is registered in {}{}; install the card's driver (ROCm's OpenCL for AMD, the compute "
                    "runtime for Intel){}",
                    cards_only ? "card" : "device", fmt::join(names, " or "), reasons,
                    cards_only ? "" : ", or pocl-cpu from conda-forge to run on the CPU"));
  }
  found.version = fmt::format("{}", fmt::join(versions, "; "));
  return found;
}

}  // namespace infem
