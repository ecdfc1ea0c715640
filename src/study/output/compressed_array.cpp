#include "study/output/compressed_array.hpp"

#include <algorithm>
#include <new>

#include "study/output/base64.hpp"
#include "study/output/deflate.hpp"

namespace infem {
namespace {

constexpr std::size_t block_bytes = std::size_t{3} << 16;

}  // namespace

CompressedArray::CompressedArray(std::size_t bytes, std::size_t width,
                                 const std::function<void(std::size_t offset, std::span<std::byte>)>& fill)
    : bytes_(bytes), blocks_((bytes + block_bytes - 1) / block_bytes) {
  bool out_of_memory = false;
#pragma omp parallel for schedule(dynamic) reduction(|| : out_of_memory) if (blocks_.size() > 1)
  for (std::size_t index = 0; index < blocks_.size(); ++index) {
    try {
      std::vector<std::byte> block(std::min(block_bytes, bytes - index * block_bytes));
      fill(index * block_bytes, block);
      blocks_[index] = deflate_numbers(block, width);
    } catch (const std::bad_alloc&) {
      out_of_memory = true;  // no exception may leave a parallel loop
    }
  }
  if (out_of_memory) throw std::bad_alloc();
}

void CompressedArray::write_base64(AtomicFile& file) const {
  std::vector<std::uint64_t> header = {blocks_.size(), block_bytes, bytes_ % block_bytes};
  for (const std::string& block : blocks_) header.push_back(block.size());
  file.write(base64({reinterpret_cast<const char*>(header.data()), header.size() * sizeof(std::uint64_t)}));
  // The blocks are one stream, in which only the last group of three bytes may be padded.
  std::string pending;
  for (const std::string& block : blocks_) {
    pending += block;
    const std::size_t whole = pending.size() / 3 * 3;
    file.write(base64({pending.data(), whole}));
    pending.erase(0, whole);
  }
  file.write(base64(pending));
}

}  // namespace infem
