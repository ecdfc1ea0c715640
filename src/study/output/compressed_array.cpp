#include "study/output/compressed_array.hpp"

#include <zlib.h>

#include <algorithm>
#include <new>
#include <string_view>

namespace infem {
namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 18;

/// Throws std::bad_alloc, the only way in which zlib can fail here.
std::string compress_block(std::span<const std::byte> block) {
  uLongf size = compressBound(block.size());
  std::string room(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(room.data()), &size, reinterpret_cast<const Bytef*>(block.data()),
                block.size(), Z_BEST_SPEED) != Z_OK) {
    throw std::bad_alloc();
  }
  return room.substr(0, size);
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  for (std::size_t group = 0; 3 * group < bytes.size(); ++group) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - 3 * group);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < count; ++i) bits |= static_cast<std::uint8_t>(bytes[3 * group + i]) << (16 - 8 * i);
    for (std::size_t i = 0; i <= count; ++i) text[4 * group + i] = digits[(bits >> (18 - 6 * i)) & 63U];
  }
  return text;
}

}  // namespace

CompressedArray::CompressedArray(std::size_t bytes,
                                 const std::function<void(std::size_t offset, std::span<std::byte>)>& fill)
    : bytes_(bytes), blocks_((bytes + block_bytes - 1) / block_bytes) {
  bool out_of_memory = false;
#pragma omp parallel for schedule(dynamic) reduction(|| : out_of_memory) if (blocks_.size() > 1)
  for (std::size_t index = 0; index < blocks_.size(); ++index) {
    try {
      std::vector<std::byte> block(std::min(block_bytes, bytes - index * block_bytes));
      fill(index * block_bytes, block);
      blocks_[index] = compress_block(block);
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
