// Stands in for libcuda.so.1. Its memory is the host's, and it runs no kernel but the one with the known answer.
// Queued work runs as late as the real driver may run it: only when it is waited for.
#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <type_traits>

#include "device/gpu/cuda_api.hpp"
#include "state.hpp"

using namespace infem::cuda;

struct infem::cuda::OpaqueContext {};
struct infem::cuda::OpaqueStream {};
struct infem::cuda::OpaqueModule {};
struct infem::cuda::OpaqueFunction {};
struct infem::cuda::OpaqueEvent {
  std::size_t position = 0;
};

namespace {

constexpr Result invalid_image = 200;
constexpr Result invalid_context = 201;

stand_in::State state;
OpaqueContext context;
OpaqueStream stream;
OpaqueModule module;
OpaqueFunction known_answer;
OpaqueFunction other_kernel;
std::deque<OpaqueEvent> events;
std::map<void*, std::vector<std::byte>> blocks;
std::deque<std::function<void()>> queue;
std::size_t finished = 0;

stand_in::Card& open_card() { return state.cards.at(state.opened_cards.back()); }

template <class Work>
Result in_context(const Work& work) {
  if (state.context_depth > 0) {
    work();
    return success;
  }
  ++state.misuses;
  return invalid_context;
}

template <class Handle>
Result create(Handle* handle, Handle object) {
  *handle = object;
  return in_context([] { ++state.live_objects; });
}

Result destroy() {
  return in_context([] { --state.live_objects; });
}

Result enqueue(Stream target, const std::function<void()>& work) {
  if (target != &stream) ++state.misuses;
  return in_context([&] { queue.push_back(work); });
}

Result run_until(std::size_t position) {
  return in_context([&] {
    if (finished < position) ++state.waits;
    for (; finished < position; ++finished) {
      queue.front()();
      queue.pop_front();
    }
  });
}

void* new_block(std::size_t bytes) {
  std::vector<std::byte> block(bytes);
  void* address = block.data();
  blocks[address] = std::move(block);
  return address;
}

Result free_block(void* address) {
  if (blocks.erase(address) == 0 || !queue.empty()) ++state.misuses;
  return destroy();
}

template <class T>
Result give(T* target, std::type_identity_t<T> value) {
  *target = value;
  return success;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's
extern "C" {

// A definition that differs from infem's declaration does not compile.
#define DECLARE(name, exported, ...) Result exported(__VA_ARGS__);
INFEM_CUDA_FUNCTIONS(DECLARE)

stand_in::State* stand_in_state() { return &state; }

Result cuInit(unsigned) { return state.cards.empty() ? no_device : state.init_result; }
Result cuDriverGetVersion(int* version) { return give(version, state.version); }
Result cuGetErrorString(Result, const char** text) { return give(text, "the stand-in's error"); }
Result cuDeviceGetCount(int* count) { return give(count, static_cast<int>(state.cards.size())); }
Result cuDeviceGet(Ordinal* card, int index) { return give(card, index); }
Result cuDeviceGetUuid_v2(Uuid* uuid, Ordinal card) { return give(uuid, {state.cards.at(card).uuid}); }
Result cuDeviceTotalMem_v2(std::size_t* bytes, Ordinal) { return give(bytes, std::size_t{1} << 30U); }

Result cuDeviceGetName(char* name, int size, Ordinal card) {
  ("Card " + std::to_string(state.cards.at(card).uuid)).copy(name, size);
  return success;
}

Result cuDeviceGetAttribute(int* value, int which, Ordinal card) {
  const int architecture = state.cards.at(card).architecture;
  const std::map<int, int> values = {
      {block_threads, 1024}, {block_shared_bytes, 49152},           {multiprocessors, 132},
      {integrated, 0},       {capability_major, architecture / 10}, {capability_minor, architecture % 10}};
  return give(value, values.at(which));
}

Result cuDevicePrimaryCtxRetain(Context* handle, Ordinal card) {
  state.opened_cards.push_back(card);
  ++state.live_objects;
  return give(handle, &context);
}

Result cuDevicePrimaryCtxRelease_v2(Ordinal) { return give(&state.live_objects, state.live_objects - 1); }

Result cuCtxPushCurrent_v2(Context handle) {
  return handle == &context ? give(&state.context_depth, state.context_depth + 1) : invalid_context;
}

Result cuCtxPopCurrent_v2(Context*) {
  return in_context([] { --state.context_depth; });
}

Result cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  cuDeviceTotalMem_v2(total, 0);
  return in_context([&] { *free = open_card().free_bytes; });
}

Result cuMemAlloc_v2(Address* address, std::size_t bytes) {
  if (bytes > open_card().free_bytes) return out_of_memory;
  open_card().free_bytes -= bytes;
  ++state.allocations;
  return create(address, std::bit_cast<Address>(new_block(bytes)));
}

Result cuMemFree_v2(Address address) {
  open_card().free_bytes += blocks.at(std::bit_cast<void*>(address)).size();
  return free_block(std::bit_cast<void*>(address));
}

Result cuMemHostAlloc(void** memory, std::size_t bytes, unsigned) { return create(memory, new_block(bytes)); }
Result cuMemFreeHost(void* memory) { return free_block(memory); }

Result cuMemcpyHtoDAsync_v2(Address target, const void* source, std::size_t bytes, Stream on) {
  return enqueue(on, [=] { std::memcpy(std::bit_cast<void*>(target), source, bytes); });
}

Result cuMemcpyDtoHAsync_v2(void* target, Address source, std::size_t bytes, Stream on) {
  return enqueue(on, [=] { std::memcpy(target, std::bit_cast<void*>(source), bytes); });
}

Result cuStreamCreate(Stream* handle, unsigned) { return create(handle, &stream); }
Result cuStreamSynchronize(Stream) { return run_until(finished + queue.size()); }
Result cuStreamDestroy_v2(Stream) { return destroy(); }

Result cuEventCreate(EventHandle* handle, unsigned) { return create(handle, &events.emplace_back()); }
Result cuEventSynchronize(EventHandle event) { return run_until(event->position); }
Result cuEventDestroy_v2(EventHandle) { return destroy(); }

Result cuEventRecord(EventHandle event, Stream on) {
  event->position = finished + queue.size() + 1;
  return enqueue(on, [] {});
}

Result cuModuleLoadData(Module* handle, const void* image) {
  if (state.modules_to_refuse > 0) {
    --state.modules_to_refuse;
    return invalid_image;
  }
  state.images.emplace_back(static_cast<const char*>(image));
  return create(handle, &module);
}

Result cuModuleUnload(Module) { return destroy(); }

Result cuModuleGetFunction(Function* function, Module, const char* name) {
  return in_context([&] { *function = std::strcmp(name, "known_answer") == 0 ? &known_answer : &other_kernel; });
}

Result cuLaunchKernel(Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned, Stream on, void** arguments, void**) {
  if (state.launch_result != success) return state.launch_result;
  state.shape = {grid_x, grid_y, grid_z, block_x, block_y, block_z};
  state.arguments.assign(state.argument_sizes.size(), 0);
  for (std::size_t i = 0; i < state.arguments.size(); ++i) {
    std::memcpy(&state.arguments[i], arguments[i], state.argument_sizes[i]);
  }
  if (function != &known_answer || !state.runs_kernels) return enqueue(on, [] {});
  double step = 0;
  Address values = 0;
  std::memcpy(&step, arguments[0], sizeof step);
  std::memcpy(&values, arguments[1], sizeof values);
  return enqueue(on, [=] {
    for (unsigned i = 0; i < block_x; ++i) std::bit_cast<double*>(values)[i] = 1 + step * (block_x - 1 - i);
  });
}
}
// NOLINTEND(readability-identifier-naming)
