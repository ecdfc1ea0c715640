#include "study/output/compressed_array.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <string_view>

#include "study/output/deflate.hpp"

namespace infem {
namespace {

constexpr std::size_t block_bytes = std::size_t{3} << 16;

constexpr auto digit_pairs = [] {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<std::array<char, 2>, 4096> pairs{};
  for (std::size_t bits = 0; bits < pairs.size(); ++bits) pairs[bits] = {digits[bits / 64], digits[bits % 64]};
  return pairs;
}();

void encode_group(std::string_view bytes, char* text) {
  const auto byte = [&](int i) { return std::uint32_t{static_cast<std::uint8_t>(bytes[i])}; };
  const std::uint32_t bits = byte(0) << 16U | byte(1) << 8U | byte(2);
  std::memcpy(text, digit_pairs[bits >> 12U].data(), 2);
  std::memcpy(text + 2, digit_pairs[bits & 4095U].data(), 2);
}

std::string base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  char* digits = text.data();
  for (; bytes.size() >= 3; bytes.remove_prefix(3), digits += 4) encode_group(bytes, digits);
  if (bytes.empty()) return text;
  std::array<char, 3> last{};
  std::ranges::copy(bytes, last.begin());
  encode_group({last.data(), last.size()}, digits);
  std::fill(digits + bytes.size() + 1, digits + 4, '=');
  return text;
}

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
