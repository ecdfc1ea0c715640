#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cstdlib>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "device/gpu/cuda_api.hpp"
#include "device/gpu/driver.hpp"
#include "device/gpu/nvrtc.hpp"
#include "device/gpu/shared_library.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

void check(const cuda::DriverApi& api, cuda::Result result, std::string_view action) {
  if (result == cuda::success) return;
  const char* text = nullptr;
  api.error_string(result, &text);
  throw ResourceError(
      fmt::format("CUDA failed to {}: {} (error {}){}", action, text != nullptr ? text : "unknown error", result,
                  result == cuda::out_of_memory
                      ? "; free the card of other programs, or leave the driver more room with a lower --device-memory"
                      : ""));
}

int attribute(const cuda::DriverApi& api, cuda::Ordinal card, int which) {
  int value = 0;
  check(api, api.device_attribute(&value, which, card), "describe a card");
  return value;
}

int architecture_of(const cuda::DriverApi& api, cuda::Ordinal card) {
  return 10 * attribute(api, card, cuda::capability_major) + attribute(api, card, cuda::capability_minor);
}

cuda::Address address_of(void* handle) { return std::bit_cast<cuda::Address>(handle); }

/// A card's primary context, which the process may share with other libraries. It is current only during a call, so
/// that any thread may call and no other library finds its own context changed.
class Context {
 public:
  Context(const cuda::DriverApi& api, cuda::Ordinal card) : api_(api), card_(card) {
    check(api_, api_.retain_context(&handle_, card_), "open the card");
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { api_.release_context(card_); }

  [[nodiscard]] const cuda::DriverApi& api() const { return api_; }

  template <class Function, class... Arguments>
  cuda::Result attempt(Function cuda::DriverApi::* function, Arguments... arguments) const noexcept {
    if (const cuda::Result result = api_.push_context(handle_); result != cuda::success) return result;
    const cuda::Result result = (api_.*function)(arguments...);
    cuda::Context popped = nullptr;
    api_.pop_context(&popped);
    return result;
  }

  template <class Function, class... Arguments>
  void call(std::string_view action, Function cuda::DriverApi::* function, Arguments... arguments) const {
    check(api_, attempt(function, arguments...), action);
  }

 private:
  cuda::DriverApi api_;
  cuda::Ordinal card_;
  cuda::Context handle_ = nullptr;
};

using Api = cuda::DriverApi;

template <class Handle>
struct Release {
  const Context* context;
  cuda::Result (*Api::*function)(Handle);
  void operator()(Handle handle) const { context->attempt(function, handle); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Handle>>;

class CudaEvent final : public Event {
 public:
  CudaEvent(const Context& context, cuda::Stream stream)
      : context_(context), stream_(stream), event_(nullptr, {&context, &Api::destroy_event}) {
    cuda::EventHandle event = nullptr;
    context_.call("create an event", &Api::create_event, &event, cuda::event_without_timing);
    event_.reset(event);
  }
  void record() override { context_.call("record an event", &Api::record_event, event_.get(), stream_); }
  void wait() override { context_.call("finish queued work", &Api::wait_for_event, event_.get()); }

 private:
  const Context& context_;
  cuda::Stream stream_;
  Owned<cuda::EventHandle> event_;
};

class CudaProgram final : public Program {
 public:
  CudaProgram(const Context& context, cuda::Module module, std::string image)
      : context_(context), module_(module, {&context, &Api::unload_module}), image_(std::move(image)) {}

  Kernel kernel(const std::string& name) override {
    cuda::Function function = nullptr;
    context_.call("find the kernel " + name, &Api::function, &function, module_.get(), name.c_str());
    return {function};
  }
  [[nodiscard]] std::string binary() const override { return image_; }

 private:
  const Context& context_;
  Owned<cuda::Module> module_;
  std::string image_;
};

class CudaDriver final : public Driver {
 public:
  CudaDriver(const Api& api, Nvrtc nvrtc, cuda::Ordinal card, const DeviceInfo& info)
      : context_(api, card),
        nvrtc_(std::move(nvrtc)),
        architecture_(architecture_of(api, card)),
        stream_(nullptr, {&context_, &Api::destroy_stream}) {
    const auto limit = [&](int which) { return static_cast<std::size_t>(attribute(api, card, which)); };
    properties_ = {.backend = "cuda",
                   .description = fmt::format("{} (sm_{})", info.name, architecture_),
                   .compiler = fmt::format("{} {}", nvrtc_.version(), nvrtc_.target_option(architecture_)),
                   .limits = {.shared_bytes = limit(cuda::block_shared_bytes),
                              .block_threads = limit(cuda::block_threads),
                              .compute_units = limit(cuda::multiprocessors),
                              .largest_buffer = info.memory_bytes,
                              .is_card = true}};
    cuda::Stream stream = nullptr;
    context_.call("create a stream", &Api::create_stream, &stream, cuda::stream_non_blocking);
    stream_.reset(stream);
  }

  [[nodiscard]] const DriverProperties& properties() const override { return properties_; }

  [[nodiscard]] std::size_t free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    context_.call("measure the free memory", &Api::memory_info, &free, &total);
    return free;
  }

  void* allocate(std::size_t bytes) override {
    cuda::Address address = 0;
    const cuda::Result result = context_.attempt(&Api::allocate, &address, bytes);
    if (result == cuda::out_of_memory) return nullptr;
    check(context_.api(), result, "allocate memory");
    return std::bit_cast<void*>(address);
  }

  void deallocate(void* block) noexcept override {
    context_.attempt(&Api::wait_for_stream, stream_.get());
    context_.attempt(&Api::deallocate, address_of(block));
  }

  void* slice(void* block, std::size_t offset, std::size_t /*bytes*/) override {
    return std::bit_cast<void*>(address_of(block) + offset);
  }
  void drop_slice(void* /*slice*/) noexcept override {}

  std::span<std::byte> pin(std::size_t bytes) override {
    void* memory = nullptr;
    context_.call("pin host memory", &Api::allocate_pinned, &memory, bytes, 0U);
    pinned_.emplace_back(memory, Release<void*>{&context_, &Api::deallocate_pinned});
    return {static_cast<std::byte*>(memory), bytes};
  }

  void queue_upload(std::span<const std::byte> pinned, void* handle, std::size_t offset) override {
    context_.call("copy to the card", &Api::upload, address_of(handle) + offset, pinned.data(), pinned.size(),
                  stream_.get());
  }

  void queue_download(void* handle, std::size_t offset, std::span<std::byte> pinned) override {
    context_.call("copy from the card", &Api::download, pinned.data(), address_of(handle) + offset, pinned.size(),
                  stream_.get());
  }

  std::unique_ptr<Event> make_event() override { return std::make_unique<CudaEvent>(context_, stream_.get()); }
  void synchronize() override { context_.call("finish queued work", &Api::wait_for_stream, stream_.get()); }

  std::unique_ptr<Program> compile(const std::string& source) override {
    std::string image = nvrtc_.compile(source, architecture_);
    cuda::Module module = nullptr;
    context_.call("load the code from " + properties_.compiler, &Api::load_module, &module, image.c_str());
    return std::make_unique<CudaProgram>(context_, module, std::move(image));
  }

  std::unique_ptr<Program> load(const std::string& binary) override {
    cuda::Module module = nullptr;
    if (context_.attempt(&Api::load_module, &module, binary.c_str()) != cuda::success) return nullptr;
    return std::make_unique<CudaProgram>(context_, module, binary);
  }

  void launch(Kernel kernel, const LaunchShape& shape, std::span<const KernelArgument> arguments) override {
    values_.clear();
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the driver only reads them
    for (const KernelArgument& argument : arguments) values_.push_back(const_cast<void*>(argument.data()));
    const auto& [blocks, threads] = shape;
    context_.call("launch a kernel", &Api::launch, static_cast<cuda::Function>(kernel.handle), blocks[0], blocks[1],
                  blocks[2], threads[0], threads[1], threads[2], 0U, stream_.get(), values_.data(), nullptr);
  }

 private:
  Context context_;
  Nvrtc nvrtc_;
  int architecture_;
  DriverProperties properties_;
  std::vector<Owned<void*>> pinned_;
  Owned<cuda::Stream> stream_;
  std::vector<void*> values_;  // of the arguments of a launch
};

Api load_api(const std::string& name) {
  Api api;
  try {
    const SharedLibrary library(name);
    INFEM_CUDA_FUNCTIONS(INFEM_BIND_POINTER)
  } catch (const ResourceError& error) {
    throw ResourceError(
        fmt::format("no usable NVIDIA driver ({}); an NVIDIA card needs driver 525 or later", error.what()));
  }
  return api;
}

int count_cards(const Api& api) {
  int count = 0;
  if (const cuda::Result started = api.init(0); started != cuda::no_device) {
    check(api, started, "start its driver");
    check(api, api.device_count(&count), "count the cards");
  }
  if (count > 0) return count;
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  throw ResourceError(
      visible != nullptr
          ? fmt::format("the NVIDIA driver shows no card with CUDA_VISIBLE_DEVICES=\"{}\"", visible)
          : "the NVIDIA driver shows no card; under a scheduler, ask for one (--gpus-per-task=1 in Slurm)");
}

DeviceInfo describe(const Api& api, cuda::Ordinal card) {
  std::array<char, 256> name{};
  check(api, api.device_name(name.data(), name.size() - 1, card), "name a card");
  cuda::Uuid uuid{};
  check(api, api.device_uuid(&uuid, card), "identify a card");
  std::size_t memory = 0;
  check(api, api.device_memory(&memory, card), "measure a card's memory");
  return {.name = name.data(),
          .identity = fmt::format("{:02x}", fmt::join(uuid, "")),
          .memory_bytes = memory,
          .is_card = true,
          .double_precision = true,
          .problem = {}};
}

}  // namespace

Discovery discover_cuda(const std::string& driver_library) {
  constexpr int oldest_major = 12;
  constexpr int newest_major = 13;
  const Api api = load_api(driver_library);
  const int count = count_cards(api);
  int version = 0;
  check(api, api.version(&version), "tell its version");
  const int major = version / 1000;
  Discovery found{fmt::format("driver for CUDA {}.{}", major, version % 1000 / 10), {}};
  if (major < oldest_major) {
    throw ResourceError(fmt::format("the NVIDIA {} is too old; install driver 525 or later", found.version));
  }

  std::optional<Nvrtc> nvrtc;
  for (int index = 0; index < count; ++index) {
    cuda::Ordinal card = 0;
    check(api, api.device(&card, index), "find a card");
    Candidate candidate{describe(api, card), attribute(api, card, cuda::integrated) != 0, {}};
    try {
      // A driver cannot load the code of a compiler from a later major version.
      if (!nvrtc) nvrtc.emplace(oldest_major, std::min(major, newest_major));
      std::ignore = nvrtc->target_option(architecture_of(api, card));
      candidate.open = [api, compiler = *nvrtc, card, info = candidate.info] {
        return std::make_unique<CudaDriver>(api, compiler, card, info);
      };
    } catch (const ResourceError& error) {
      candidate.info.problem = error.what();
    }
    found.candidates.push_back(std::move(candidate));
  }
  if (nvrtc) found.version += ", " + nvrtc->version();
  return found;
}

}  // namespace infem
