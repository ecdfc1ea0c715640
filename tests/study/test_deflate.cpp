#include <doctest/doctest.h>
#include <zlib.h>

#include <bit>
#include <vector>

#include "base/random.hpp"
#include "study/output/deflate.hpp"

namespace infem {
namespace {

/// The size of the stream over that of the numbers, after zlib has read them back.
template <class T>
double packed_share(const std::vector<T>& numbers) {
  const std::string stream = deflate_numbers(std::as_bytes(std::span(numbers)), sizeof(T));
  std::vector<T> found(numbers.size() + 1);
  uLongf size = found.size() * sizeof(T);
  uLong read = stream.size();
  REQUIRE(uncompress2(reinterpret_cast<Bytef*>(found.data()), &size, reinterpret_cast<const Bytef*>(stream.data()),
                      &read) == Z_OK);
  CHECK(read == stream.size());
  found.resize(size / sizeof(T));
  CHECK(found == numbers);
  return static_cast<double>(stream.size()) / static_cast<double>(size);
}

/// Fresh numbers between copies of earlier runs, at distances within the format's reach and beyond it.
template <class T>
std::vector<T> echoes(std::uint64_t seed) {
  std::uint64_t counter = 0;
  const auto below = [&](int bits) { return random_key(seed, counter++) >> (63 - bits) >> 1U; };
  const auto any_size = [&](int bits) { return below(static_cast<int>(below(20) % (bits + 1))); };
  std::vector<T> numbers = {1};
  for (const std::size_t count = any_size(16); numbers.size() < count;) {
    numbers.push_back(static_cast<T>(any_size(63)));
    const std::size_t distance = 1 + any_size(14) % numbers.size();
    for (std::size_t left = any_size(7); left > 0; --left) numbers.push_back(numbers[numbers.size() - distance]);
  }
  return numbers;
}

TEST_CASE("zlib reads back arrays of any width, size and pattern") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    packed_share(echoes<std::uint8_t>(seed));
    packed_share(echoes<std::uint32_t>(seed));
    packed_share(echoes<std::uint64_t>(seed));
  }
}

TEST_CASE("bytes so uneven in their counts that Huffman's tree is too deep are read back") {
  std::vector<std::uint64_t> numbers(60'000, 0);
  for (std::uint64_t i = 0; i < 40'000; ++i) {
    for (std::uint64_t byte = 0; byte < 8; ++byte) {
      numbers[i] = numbers[i] << 8U | (std::countr_zero(random_key(i, byte)) * 4 + random_key(i, 8 + byte) % 4);
    }
  }
  CHECK(packed_share(numbers) < 0.5);
}

TEST_CASE("indices and coordinates shrink, and noise does not grow") {
  std::vector<std::int32_t> offsets;
  std::vector<double> points, noise;
  for (int i = 0; i < 20'000; ++i) {
    const int row = i / 70;
    offsets.push_back(8 * i);
    points.insert(points.end(), {i % 70 / 69.0, row / 300.0, 0.3});
    noise.push_back(random_uniform(1, i));
  }
  CHECK(packed_share(offsets) < 0.35);
  CHECK(packed_share(points) < 0.15);
  CHECK(packed_share(noise) < 1.001);
}

}  // namespace
}  // namespace infem
