#pragma once

#include <array>
#include <cstddef>

// The part of the CUDA driver API and of NVRTC that infem calls, declared here so that building needs nothing from
// NVIDIA. A test holds each name, signature and constant to NVIDIA's headers.
namespace infem::cuda {

using Result = int;
using Ordinal = int;
using Address = unsigned long long;
using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Compilation = struct OpaqueCompilation*;
using Uuid = std::array<unsigned char, 16>;

// X(our name, value, NVIDIA's name)
#define INFEM_CUDA_CONSTANTS(X)                                             \
  X(success, 0, CUDA_SUCCESS)                                               \
  X(out_of_memory, 2, CUDA_ERROR_OUT_OF_MEMORY)                             \
  X(no_device, 100, CUDA_ERROR_NO_DEVICE)                                   \
  X(block_threads, 1, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)            \
  X(block_shared_bytes, 8, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK) \
  X(multiprocessors, 16, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)          \
  X(integrated, 18, CU_DEVICE_ATTRIBUTE_INTEGRATED)                         \
  X(capability_major, 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)     \
  X(capability_minor, 76, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)     \
  X(stream_non_blocking, 1, CU_STREAM_NON_BLOCKING)                         \
  X(event_without_timing, 2, CU_EVENT_DISABLE_TIMING)                       \
  X(nvrtc_success, 0, NVRTC_SUCCESS)

// X(our name, exported name, parameters...); each returns a Result.
#define INFEM_CUDA_FUNCTIONS(X)                                                                                     \
  X(init, cuInit, unsigned)                                                                                         \
  X(version, cuDriverGetVersion, int*)                                                                              \
  X(error_string, cuGetErrorString, Result, const char**)                                                           \
  X(device_count, cuDeviceGetCount, int*)                                                                           \
  X(device, cuDeviceGet, Ordinal*, int)                                                                             \
  X(device_name, cuDeviceGetName, char*, int, Ordinal)                                                              \
  X(device_uuid, cuDeviceGetUuid_v2, Uuid*, Ordinal)                                                                \
  X(device_memory, cuDeviceTotalMem_v2, std::size_t*, Ordinal)                                                      \
  X(device_attribute, cuDeviceGetAttribute, int*, int, Ordinal)                                                     \
  X(retain_context, cuDevicePrimaryCtxRetain, Context*, Ordinal)                                                    \
  X(release_context, cuDevicePrimaryCtxRelease_v2, Ordinal)                                                         \
  X(push_context, cuCtxPushCurrent_v2, Context)                                                                     \
  X(pop_context, cuCtxPopCurrent_v2, Context*)                                                                      \
  X(memory_info, cuMemGetInfo_v2, std::size_t*, std::size_t*)                                                       \
  X(allocate, cuMemAlloc_v2, Address*, std::size_t)                                                                 \
  X(deallocate, cuMemFree_v2, Address)                                                                              \
  X(allocate_pinned, cuMemHostAlloc, void**, std::size_t, unsigned)                                                 \
  X(deallocate_pinned, cuMemFreeHost, void*)                                                                        \
  X(upload, cuMemcpyHtoDAsync_v2, Address, const void*, std::size_t, Stream)                                        \
  X(download, cuMemcpyDtoHAsync_v2, void*, Address, std::size_t, Stream)                                            \
  X(create_stream, cuStreamCreate, Stream*, unsigned)                                                               \
  X(wait_for_stream, cuStreamSynchronize, Stream)                                                                   \
  X(destroy_stream, cuStreamDestroy_v2, Stream)                                                                     \
  X(create_event, cuEventCreate, EventHandle*, unsigned)                                                            \
  X(record_event, cuEventRecord, EventHandle, Stream)                                                               \
  X(wait_for_event, cuEventSynchronize, EventHandle)                                                                \
  X(destroy_event, cuEventDestroy_v2, EventHandle)                                                                  \
  X(load_module, cuModuleLoadData, Module*, const void*)                                                            \
  X(unload_module, cuModuleUnload, Module)                                                                          \
  X(function, cuModuleGetFunction, Function*, Module, const char*)                                                  \
  X(launch, cuLaunchKernel, Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream, \
    void**, void**)

#define INFEM_NVRTC_FUNCTIONS(X)                                                                                     \
  X(version, nvrtcVersion, int*, int*)                                                                               \
  X(architecture_count, nvrtcGetNumSupportedArchs, int*)                                                             \
  X(architectures, nvrtcGetSupportedArchs, int*)                                                                     \
  X(create, nvrtcCreateProgram, Compilation*, const char*, const char*, int, const char* const*, const char* const*) \
  X(destroy, nvrtcDestroyProgram, Compilation*)                                                                      \
  X(compile, nvrtcCompileProgram, Compilation, int, const char* const*)                                              \
  X(log_size, nvrtcGetProgramLogSize, Compilation, std::size_t*)                                                     \
  X(log, nvrtcGetProgramLog, Compilation, char*)                                                                     \
  X(cubin_size, nvrtcGetCUBINSize, Compilation, std::size_t*)                                                        \
  X(cubin, nvrtcGetCUBIN, Compilation, char*)                                                                        \
  X(ptx_size, nvrtcGetPTXSize, Compilation, std::size_t*)                                                            \
  X(ptx, nvrtcGetPTX, Compilation, char*)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define INFEM_DEFINE_CONSTANT(name, value, official) constexpr int name = value;
#define INFEM_DECLARE_POINTER(name, exported, ...) Result (*name)(__VA_ARGS__) = nullptr;
/// Fills one pointer of `api` from `library`.
#define INFEM_BIND_POINTER(name, exported, ...) library.bind(api.name, #exported);
// NOLINTEND(bugprone-macro-parentheses)

INFEM_CUDA_CONSTANTS(INFEM_DEFINE_CONSTANT)

struct DriverApi {
  INFEM_CUDA_FUNCTIONS(INFEM_DECLARE_POINTER)
};

struct NvrtcApi {
  INFEM_NVRTC_FUNCTIONS(INFEM_DECLARE_POINTER)
};

}  // namespace infem::cuda
