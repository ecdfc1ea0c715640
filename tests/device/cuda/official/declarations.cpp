// Holds infem's own declarations of CUDA and NVRTC to NVIDIA's headers.
#include <cuda.h>
#include <nvrtc.h>

#include <string_view>
#include <type_traits>

#include "device/gpu/cuda_api.hpp"

namespace {

namespace cuda = infem::cuda;
using namespace infem::cuda;

/// infem's spelling of one of NVIDIA's types.
template <class T>
struct Ours : std::type_identity<T> {};
template <class T>
struct Ours<T*> : std::type_identity<typename Ours<T>::type*> {};
template <class R, class... Parameters>
struct Ours<R(Parameters...)> : std::type_identity<typename Ours<R>::type(typename Ours<Parameters>::type...)> {};

#define SPELT(official, ours)                          \
  template <>                                          \
  struct Ours<official> : std::type_identity<ours> {}; \
  static_assert(sizeof(official) == sizeof(ours) && alignof(official) == alignof(ours));

SPELT(CUresult, cuda::Result)
SPELT(nvrtcResult, cuda::Result)
SPELT(CUdevice_attribute, int)
SPELT(CUuuid, cuda::Uuid)
SPELT(CUcontext, cuda::Context)
SPELT(CUstream, cuda::Stream)
SPELT(CUevent, cuda::EventHandle)
SPELT(CUmodule, cuda::Module)
SPELT(CUfunction, cuda::Function)
SPELT(nvrtcProgram, cuda::Compilation)

#define TEXT(name) #name
// The headers map an outdated name to its successor by a macro, so a current name expands to itself.
#define CHECK_FUNCTION(name, exported, ...)                     \
  static_assert(std::string_view(#exported) == TEXT(exported)); \
  static_assert(std::is_same_v<Ours<decltype(exported)>::type, cuda::Result(__VA_ARGS__)>, #exported);
#define CHECK_CONSTANT(name, value, official) static_assert(cuda::name == (official));

INFEM_CUDA_FUNCTIONS(CHECK_FUNCTION)
INFEM_NVRTC_FUNCTIONS(CHECK_FUNCTION)
INFEM_CUDA_CONSTANTS(CHECK_CONSTANT)

}  // namespace
