#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "study/output/atomic_file.hpp"

namespace infem {

/// The content of a binary DataArray of VTK's XML formats: zlib streams of blocks, made side by side on all threads.
class CompressedArray {
 public:
  /// `fill(first, block)` is called from several threads, with blocks that never split a group of three entries. The
  /// uncompressed array never exists as a whole.
  template <class T, class Fill>
  static CompressedArray generate(std::size_t count, Fill fill) {
    return CompressedArray(count * sizeof(T), sizeof(T), [&](std::size_t offset, std::span<std::byte> block) {
      fill(offset / sizeof(T), std::span(reinterpret_cast<T*>(block.data()), block.size() / sizeof(T)));
    });
  }

  /// For a file with header_type="UInt64".
  void write_base64(AtomicFile& file) const;

 private:
  CompressedArray(std::size_t bytes, std::size_t width,
                  const std::function<void(std::size_t offset, std::span<std::byte>)>& fill);

  std::size_t bytes_;
  std::vector<std::string> blocks_;
};

}  // namespace infem
