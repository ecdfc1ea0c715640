#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "study/output/atomic_file.hpp"

namespace infem {

/// The content of a binary DataArray of VTK's XML formats: blocks that zlib compresses side by side, on all threads.
class CompressedArray {
 public:
  /// `entry(i)` is called from several threads. The uncompressed array never exists as a whole.
  template <class T, class Entry>
  static CompressedArray generate(std::size_t count, Entry entry) {
    return CompressedArray(count * sizeof(T), [&](std::size_t offset, std::span<std::byte> block) {
      const std::span values(reinterpret_cast<T*>(block.data()), block.size() / sizeof(T));
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(entry(offset / sizeof(T) + i));
    });
  }

  /// For a file with header_type="UInt64".
  void write_base64(AtomicFile& file) const;

 private:
  CompressedArray(std::size_t bytes, const std::function<void(std::size_t offset, std::span<std::byte>)>& fill);

  std::size_t bytes_;
  std::vector<std::string> blocks_;
};

}  // namespace infem
