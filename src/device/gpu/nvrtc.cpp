#include "device/gpu/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <sstream>
#include <utility>

#include "device/gpu/driver.hpp"
#include "device/gpu/shared_library.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

constexpr std::string_view machine_code_option = "--gpu-architecture=sm_";

/// The loader's own search comes first; clusters often only name their toolkit in a variable.
SharedLibrary find_nvrtc(int oldest, int newest) {
  std::vector<std::string> folders = {""};
  for (const std::string& root :
       {environment_variable("CUDA_HOME"), environment_variable("CUDA_PATH"), std::string("/usr/local/cuda")}) {
    if (!root.empty()) folders.insert(folders.end(), {root + "/lib64/", root + "/lib/"});
  }
  std::string first_reason;
  for (int major = oldest; major <= newest; ++major) {
    for (const std::string& folder : folders) {
      try {
        return SharedLibrary(fmt::format("{}libnvrtc.so.{}", folder, major));
      } catch (const ResourceError& error) {
        if (first_reason.empty()) first_reason = error.what();
      }
    }
  }
  throw ResourceError(fmt::format(
      "NVIDIA's run-time compiler is missing ({}); install cuda-nvrtc {} from conda-forge, or set "
      "CUDA_HOME to a CUDA toolkit of version {}",
      first_reason, oldest, oldest == newest ? std::to_string(oldest) : fmt::format("{} or {}", oldest, newest)));
}

/// NVRTC 13 opens this library by its bare name, which fails in a folder that the loader does not search.
void load_builtins(const void* nvrtc_function, int major, int minor) {
  Dl_info info{};
  if (dladdr(nvrtc_function, &info) == 0) return;
  const auto path =
      std::filesystem::path(info.dli_fname).replace_filename(fmt::format("libnvrtc-builtins.so.{}.{}", major, minor));
  dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);  // if it is not there, NVRTC's own search may still find it
}

void check(cuda::Result result) {
  if (result != cuda::nvrtc_success) throw ResourceError(fmt::format("NVRTC failed with error {}", result));
}

/// The number that ends just before `unit` in `line`, or 0.
int number_before(const std::string& line, std::string_view unit) {
  const std::size_t end = line.find(unit);
  if (end == std::string::npos) return 0;
  return std::stoi(line.substr(line.find_last_not_of("0123456789", end - 1) + 1));
}

}  // namespace

Nvrtc::Nvrtc(int oldest, int newest) {
  const SharedLibrary library = find_nvrtc(oldest, newest);
  cuda::NvrtcApi& api = api_;
  INFEM_NVRTC_FUNCTIONS(INFEM_BIND_POINTER)
  int major = 0;
  int minor = 0;
  check(api_.version(&major, &minor));
  load_builtins(reinterpret_cast<const void*>(api_.version), major, minor);
  version_ = fmt::format("NVRTC {}.{}", major, minor);
  has_own_cache_ = std::pair(major, minor) >= std::pair(12, 9);
  int count = 0;
  check(api_.architecture_count(&count));
  architectures_.resize(count);
  check(api_.architectures(architectures_.data()));
}

std::string Nvrtc::target_option(int architecture) const {
  int nearest = 0;
  for (const int known : architectures_) {
    if (known <= architecture) nearest = std::max(nearest, known);
  }
  if (nearest == 0) {
    throw ResourceError(
        fmt::format("{} compiles for sm_{} and later, not for this card's sm_{}; NVRTC 12 starts at sm_50", version_,
                    std::ranges::min(architectures_), architecture));
  }
  return fmt::format("{}{}", nearest == architecture ? machine_code_option : "--gpu-architecture=compute_", nearest);
}

Nvrtc::Output Nvrtc::run(const std::string& source, const std::vector<std::string>& options) const {
  cuda::Compilation compilation = nullptr;
  check(api_.create(&compilation, source.c_str(), "kernels.cu", 0, nullptr, nullptr));
  const std::unique_ptr<cuda::Compilation, decltype(api_.destroy)> destroy(&compilation, api_.destroy);
  const auto fetch = [&](auto get_size, auto get_bytes) {
    std::size_t size = 0;
    check(get_size(compilation, &size));
    std::string bytes(size, '\0');
    check(get_bytes(compilation, bytes.data()));
    return bytes;
  };

  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), [](const std::string& option) { return option.c_str(); });
  // That cache would start the driver, even for a compilation alone, and would double the one that infem keeps.
  if (has_own_cache_) words.push_back("--no-cache");
  const cuda::Result result = api_.compile(compilation, static_cast<int>(words.size()), words.data());
  std::string log = fetch(api_.log_size, api_.log);
  std::erase(log, '\0');
  if (result != cuda::nvrtc_success) throw ResourceError(fmt::format("{} cannot compile a kernel:\n{}", version_, log));
  const bool machine_code = options.front().starts_with(machine_code_option);
  return {machine_code ? fetch(api_.cubin_size, api_.cubin) : fetch(api_.ptx_size, api_.ptx), log};
}

std::string Nvrtc::compile(const std::string& source, int architecture) const {
  return run(source, {target_option(architecture)}).image;
}

std::vector<KernelUsage> Nvrtc::usage(const std::string& source, int architecture) const {
  std::istringstream log(
      run(source, {fmt::format("{}{}", machine_code_option, architecture), "--ptxas-options=-v"}).log);
  constexpr std::string_view heading = "Compiling entry function '";
  std::vector<KernelUsage> kernels;
  for (std::string line; std::getline(log, line);) {
    if (const std::size_t at = line.find(heading); at != std::string::npos) {
      const std::size_t begin = at + heading.size();
      kernels.push_back({.name = line.substr(begin, line.find('\'', begin) - begin)});
    } else if (!kernels.empty()) {
      KernelUsage& kernel = kernels.back();
      kernel.registers += number_before(line, " registers");
      kernel.spill_bytes += number_before(line, " bytes spill stores") + number_before(line, " bytes spill loads");
      kernel.stack_bytes += number_before(line, " bytes stack frame");
      kernel.shared_bytes += number_before(line, " bytes smem");
    }
  }
  return kernels;
}

std::vector<KernelUsage> cuda_kernel_usage(std::string_view source, int architecture) {
  return Nvrtc().usage(with_prelude(source), architecture);
}

}  // namespace infem
