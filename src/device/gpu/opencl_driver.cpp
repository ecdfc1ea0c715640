#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "device/gpu/opencl_api.hpp"
#include "infem/errors.hpp"

namespace infem::opencl {
namespace {

constexpr const char* build_options = "-cl-std=CL1.2 -w";

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

bool is_out_of_memory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY;
}

/// Calls a function that returns an object and reports its status through its last parameter.
template <class Function, class... Arguments>
auto create(std::string_view action, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto* object = function(arguments..., &status);
  check(status, action);
  return object;
}

class OpenClEvent final : public Event {
 public:
  OpenClEvent(const cl_icd_dispatch& api, cl_command_queue queue)
      : api_(api), queue_(queue), event_(nullptr, api.clReleaseEvent) {}

  void record() override {
    cl_event event = nullptr;
    check(api_.clEnqueueMarkerWithWaitList(queue_, 0, nullptr, &event), "record an event");
    event_.reset(event);
    check(api_.clFlush(queue_), "start queued work");
  }

  void wait() override {
    if (cl_event event = event_.get()) check(api_.clWaitForEvents(1, &event), "finish queued work");
    event_.reset();
  }

 private:
  const cl_icd_dispatch& api_;
  cl_command_queue queue_;
  Owned<cl_event> event_;
};

struct OpenClKernel {
  Owned<cl_kernel> kernel;
  std::string name;
  cl_uint parameter_count;
};

class OpenClProgram final : public Program {
 public:
  OpenClProgram(const DeviceHandle& device, cl_program program)
      : device_(device), program_(program, device.api->clReleaseProgram) {}

  [[nodiscard]] cl_int build() const {
    return device_.api->clBuildProgram(program_.get(), 1, &device_.id, build_options, nullptr, nullptr);
  }

  [[nodiscard]] std::string log() const {
    return text_of([&](std::size_t size, void* value, std::size_t* returned) {
      return device_.api->clGetProgramBuildInfo(program_.get(), device_.id, CL_PROGRAM_BUILD_LOG, size, value,
                                                returned);
    });
  }

  Kernel kernel(const std::string& name) override {
    const cl_icd_dispatch& api = *device_.api;
    Owned<cl_kernel> kernel(create("find the kernel " + name, api.clCreateKernel, program_.get(), name.c_str()),
                            api.clReleaseKernel);
    cl_uint count = 0;
    check(api.clGetKernelInfo(kernel.get(), CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr), "describe a kernel");
    kernels_.push_back({std::move(kernel), name, count});
    return {&kernels_.back()};
  }

  [[nodiscard]] std::string binary() const override {
    const auto query = [&](cl_program_info what, auto& value) {
      check(device_.api->clGetProgramInfo(program_.get(), what, sizeof value, static_cast<void*>(&value), nullptr),
            "export a program");
    };
    std::size_t size = 0;
    query(CL_PROGRAM_BINARY_SIZES, size);
    std::string bytes(size, '\0');
    char* target = bytes.data();
    query(CL_PROGRAM_BINARIES, target);
    return bytes;
  }

 private:
  DeviceHandle device_;
  Owned<cl_program> program_;
  std::deque<OpenClKernel> kernels_;  // a deque leaves them in place
};

DriverProperties properties_of(const DeviceHandle& device, const DeviceInfo& info) {
  // No more than CUDA offers, so that kernels are shaped alike everywhere and PoCL tests the shapes that cards run.
  constexpr cl_ulong cuda_shared_bytes = 49152;
  constexpr std::size_t cuda_block_threads = 1024;
  const std::string platform = platform_text(device, CL_PLATFORM_NAME);
  return {
      .backend = "opencl",
      .description = fmt::format("{} ({})", info.name, platform),
      .compiler = fmt::format("{}; {}; {}; {}", info.name, platform_text(device, CL_PLATFORM_VERSION),
                              device_text(device, CL_DRIVER_VERSION), build_options),
      .limits = {.shared_bytes = std::min(device_value<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE), cuda_shared_bytes),
                 .block_threads =
                     std::min(device_value<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE), cuda_block_threads),
                 .compute_units = device_value<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
                 .largest_buffer = device_value<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                 .is_card = info.is_card},
      .alignment = std::max<std::size_t>(256, device_value<cl_uint>(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8),
      // PoCL compiles a kernel when it is first launched, but all of them when it is asked for a binary.
      .caches_its_programs = platform == "Portable Computing Language"};
}

cl_context create_context(const DeviceHandle& device) {
  const std::array<cl_context_properties, 3> properties = {CL_CONTEXT_PLATFORM,
                                                           reinterpret_cast<cl_context_properties>(device.platform), 0};
  return create("open the device", device.api->clCreateContext, properties.data(), 1U, &device.id, nullptr, nullptr);
}

class OpenClDriver final : public Driver {
 public:
  OpenClDriver(const DeviceHandle& device, const DeviceInfo& info)
      : device_(device),
        api_(*device.api),
        properties_(properties_of(device, info)),
        context_(create_context(device), api_.clReleaseContext),
        queue_(create("create a queue", api_.clCreateCommandQueue, context_.get(), device.id, 0U),
               api_.clReleaseCommandQueue) {}

  ~OpenClDriver() override {
    for (const auto& [buffer, memory] : pinned_) {
      api_.clEnqueueUnmapMemObject(queue_.get(), buffer.get(), memory, 0, nullptr, nullptr);
    }
    api_.clFinish(queue_.get());
  }

  [[nodiscard]] const DriverProperties& properties() const override { return properties_; }

  [[nodiscard]] std::size_t free_bytes() const override {
    if (has_extension(device_, "cl_amd_device_attribute_query")) {
      const auto kibibytes = device_value<std::array<std::size_t, 2>>(device_, CL_DEVICE_GLOBAL_FREE_MEMORY_AMD);
      if (kibibytes[0] > 0) return kibibytes[0] * 1024;
    }
    return device_value<cl_ulong>(device_, CL_DEVICE_GLOBAL_MEM_SIZE);
  }

  void* allocate(std::size_t bytes) override {
    cl_int status = CL_SUCCESS;
    cl_mem buffer = api_.clCreateBuffer(context_.get(), CL_MEM_READ_WRITE, bytes, nullptr, &status);
    if (is_out_of_memory(status)) return nullptr;
    check(status, "allocate memory");
    return buffer;
  }

  void deallocate(void* block) noexcept override {
    api_.clFinish(queue_.get());  // or the memory would come free only later, and the budget would be passed
    drop_slice(block);
  }

  void* slice(void* block, std::size_t offset, std::size_t bytes) override {
    const cl_buffer_region region{offset, bytes};
    return create("divide the reserved memory", api_.clCreateSubBuffer, static_cast<cl_mem>(block), 0U,
                  CL_BUFFER_CREATE_TYPE_REGION, &region);
  }
  void drop_slice(void* slice) noexcept override { api_.clReleaseMemObject(static_cast<cl_mem>(slice)); }

  std::span<std::byte> pin(std::size_t bytes) override {
    Owned<cl_mem> buffer(
        create("pin host memory", api_.clCreateBuffer, context_.get(), CL_MEM_ALLOC_HOST_PTR, bytes, nullptr),
        api_.clReleaseMemObject);
    void* memory = create("pin host memory", api_.clEnqueueMapBuffer, queue_.get(), buffer.get(), CL_TRUE,
                          CL_MAP_READ | CL_MAP_WRITE, 0U, bytes, 0U, nullptr, nullptr);
    pinned_.emplace_back(std::move(buffer), memory);
    return {static_cast<std::byte*>(memory), bytes};
  }

  void queue_upload(std::span<const std::byte> pinned, void* handle, std::size_t offset) override {
    check(api_.clEnqueueWriteBuffer(queue_.get(), static_cast<cl_mem>(handle), CL_FALSE, offset, pinned.size(),
                                    pinned.data(), 0, nullptr, nullptr),
          "copy to the device");
  }

  void queue_download(void* handle, std::size_t offset, std::span<std::byte> pinned) override {
    check(api_.clEnqueueReadBuffer(queue_.get(), static_cast<cl_mem>(handle), CL_FALSE, offset, pinned.size(),
                                   pinned.data(), 0, nullptr, nullptr),
          "copy from the device");
  }

  std::unique_ptr<Event> make_event() override { return std::make_unique<OpenClEvent>(api_, queue_.get()); }
  void synchronize() override { check(api_.clFinish(queue_.get()), "finish queued work"); }

  std::unique_ptr<Program> compile(const std::string& source) override {
    const char* text = source.c_str();
    auto program = std::make_unique<OpenClProgram>(
        device_, create("read a program", api_.clCreateProgramWithSource, context_.get(), 1U, &text, nullptr));
    if (const cl_int status = program->build(); status != CL_SUCCESS) {
      throw ResourceError(fmt::format("{} cannot compile a kernel (OpenCL error {}):\n{}", properties_.description,
                                      status, program->log()));
    }
    return program;
  }

  std::unique_ptr<Program> load(const std::string& binary) override {
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    cl_program loaded = api_.clCreateProgramWithBinary(context_.get(), 1, &device_.id, &size, &bytes, nullptr, nullptr);
    if (loaded == nullptr) return nullptr;
    auto program = std::make_unique<OpenClProgram>(device_, loaded);
    return program->build() == CL_SUCCESS ? std::move(program) : nullptr;
  }

  void launch(Kernel handle, const LaunchShape& shape, std::span<const KernelArgument> arguments) override {
    // CUDA takes any arguments on trust, so mistakes have to be caught here.
    const auto& [kernel, name, parameter_count] = *static_cast<const OpenClKernel*>(handle.handle);
    if (arguments.size() != parameter_count) {
      throw std::logic_error(fmt::format("{} takes {} arguments, not {}", name, parameter_count, arguments.size()));
    }
    for (cl_uint i = 0; i < parameter_count; ++i) {
      if (api_.clSetKernelArg(kernel.get(), i, arguments[i].size(), arguments[i].data()) != CL_SUCCESS) {
        throw std::logic_error(fmt::format("argument {} of {} has the wrong type", i + 1, name));
      }
    }
    std::array<std::size_t, 3> threads{};
    std::ranges::transform(shape.blocks, shape.threads, threads.begin(), std::multiplies());
    const cl_int status = api_.clEnqueueNDRangeKernel(queue_.get(), kernel.get(), 3, nullptr, threads.data(),
                                                      shape.threads.data(), 0, nullptr, nullptr);
    if (status != CL_SUCCESS) check(status, "launch " + name);
    // A driver may hold work back until it is waited for, which would undo the overlap with messages.
    check(api_.clFlush(queue_.get()), "start queued work");
  }

 private:
  DeviceHandle device_;
  const cl_icd_dispatch& api_;
  DriverProperties properties_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  std::vector<std::pair<Owned<cl_mem>, void*>> pinned_;
};

}  // namespace

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS) return;
  // Drivers may put off an allocation until its first use, so any call can run out of memory.
  throw ResourceError(fmt::format(
      "OpenCL failed to {} (error {}){}", action, status,
      is_out_of_memory(status) ? ": the device may be out of memory; if other programs use it, lower --device-memory"
                               : ""));
}

std::unique_ptr<Driver> open_driver(const DeviceHandle& device, const DeviceInfo& info) {
  return std::make_unique<OpenClDriver>(device, info);
}

}  // namespace infem::opencl
