#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "device/gpu/gpu_device.hpp"
#include "device/selection.hpp"
#include "infem/errors.hpp"

namespace infem::testing {

inline DeviceRequest request_for(const std::string& device, const std::string& solves = "",
                                 const std::string& memory = "", bool reserve = false) {
  return {device, solves, memory, reserve};
}

inline std::shared_ptr<GpuDevice> open_gpu(const DeviceRequest& request, Reporter& reporter = Reporter::silent()) {
  return std::dynamic_pointer_cast<GpuDevice>(open_placement(request, Communicator::self(), reporter).kernels);
}

/// One for all the tests of a program, so that each source is compiled once.
inline const std::shared_ptr<GpuDevice>& opencl_device() {
  static const auto* device =
      new std::shared_ptr(open_gpu(request_for("opencl")));  // outlives the driver's exit handlers
  return *device;
}

struct Messages : Reporter {
  void note(std::string_view message) override { notes.emplace_back(message); }
  void warning(std::string_view message) override { warnings.emplace_back(message); }
  std::vector<std::string> notes, warnings;
};

/// Sets an environment variable, or removes it, until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set(before_); }

 private:
  void set(const std::optional<std::string>& value) const {
    value ? setenv(name_, value->c_str(), 1) : unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> before_;
};

inline doctest::Contains saying(const char* text) { return doctest::Contains(text); }

template <class T>
std::vector<T> download(Device& device, const Buffer& buffer) {
  std::vector<T> values(buffer.bytes() / sizeof(T));
  device.download(buffer.handle(), 0, buffer.bytes(), values.data());
  return values;
}

inline std::vector<std::uint64_t> random_words(std::size_t count, std::uint64_t key) {
  std::vector<std::uint64_t> words(count);
  for (std::size_t i = 0; i < count; ++i) words[i] = random_key(key, i);
  return words;
}

/// Copies of all sizes arrive whole and in order, though the host overwrites each source at once.
inline void check_copies(const std::shared_ptr<Device>& device) {
  constexpr std::size_t count = 1'500'001;  // more than the ring of pinned memory holds
  std::vector<std::uint64_t> expected = random_words(count, 1);
  const Buffer buffer = upload(device, random_words(count, 1));
  for (std::uint64_t trial = 0; trial < 60; ++trial) {
    const std::size_t size = 1 + random_key(2, trial) % (std::size_t{1} << (trial % 20));
    const std::size_t first = random_key(3, trial) % (count - size);
    std::vector<std::uint64_t> piece = random_words(size, 4 + trial);
    std::ranges::copy(piece, &expected[first]);
    device->upload(piece.data(), buffer.handle(), 8 * first, 8 * size);
    std::ranges::fill(piece, 0);
    if (trial % 29 != 19) continue;
    device->download(buffer.handle(), 8 * (first / 2), 8 * size, piece.data());
    CHECK(std::ranges::equal(piece, std::span(expected).subspan(first / 2, size)));
  }
  CHECK((download<std::uint64_t>(*device, buffer) == expected));
}

}  // namespace infem::testing
