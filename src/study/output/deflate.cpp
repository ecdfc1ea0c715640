#include "study/output/deflate.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

namespace infem {
namespace {

static_assert(std::endian::native == std::endian::little, "bits are written a word at a time");

constexpr std::uint32_t longest_repeat = 256, farthest_repeat = 32768;
constexpr int longest_code = 15, end_of_block = 256, letter_symbols = 286, distance_symbols = 30;

struct Repeat {
  std::uint32_t start;
  std::uint16_t length, distance;
};

template <class Word>
std::vector<Repeat> find_repeats(std::span<const std::byte> bytes) {
  constexpr std::uint32_t width = sizeof(Word);
  const auto word_at = [&](std::uint32_t at) {
    Word word = 0;
    std::memcpy(&word, bytes.data() + at, width);
    return word;
  };
  constexpr int hash_bits = 11;
  const auto hash = [](std::uint64_t word) { return (word ^ word >> 29U) * 0x9e3779b97f4a7c15U >> (64U - hash_bits); };
  std::array<std::uint32_t, 1U << hash_bits> same{}, near{};
  std::vector<Repeat> repeats;
  repeats.reserve(bytes.size() / width);
  const auto end = static_cast<std::uint32_t>(bytes.size() / width * width);
  for (std::uint32_t at = width, length = 0; at < end; at += length) {
    const auto add = [&](std::uint32_t from, std::uint32_t skipped) {
      repeats.push_back(
          {at + skipped, static_cast<std::uint16_t>(length - skipped), static_cast<std::uint16_t>(at - from)});
    };
    const Word word = word_at(at);
    length = width;
    std::uint32_t from = std::exchange(same[hash(word)], at);
    if (word_at(from) == word && at - from <= farthest_repeat) {
      while (length < longest_repeat && at + length < end && word_at(from + length) == word_at(at + length))
        length += width;
      add(from, 0);
    } else if constexpr (width == 4) {
      // A new index mostly differs from an earlier one in its lowest byte alone.
      from = std::exchange(near[hash(word >> 8U)], at);
      if (word_at(from) >> 8U == word >> 8U && at - from <= farthest_repeat) add(from, 1);
    }
  }
  return repeats;
}

/// Lengths and distances are each written as the symbol of a range, and the place within that range.
struct RangeSymbol {
  std::uint16_t symbol, place_bits;
  std::uint32_t place;
};

/// For each multiple of `step`; the format counts from `least`. Each doubling has 2 to the power `resolution` ranges.
template <std::size_t size>
constexpr auto range_symbols(std::uint32_t step, std::uint32_t least, std::uint32_t resolution, int first_symbol) {
  std::array<RangeSymbol, size> symbols{};
  for (std::uint32_t i = 0; i < size; ++i) {
    const std::uint32_t beyond = std::max(i * step, least) - least, bits = std::bit_width(beyond >> (resolution + 1));
    symbols[i] = {static_cast<std::uint16_t>(first_symbol + (bits << resolution) + (beyond >> bits)),
                  static_cast<std::uint16_t>(bits), beyond & ((1U << bits) - 1)};
  }
  return symbols;
}

constexpr auto length_ranges = range_symbols<longest_repeat + 1>(1, 3, 2, end_of_block + 1);
constexpr auto distance_ranges = range_symbols<farthest_repeat / 4 + 1>(4, 1, 1, 0);

/// In the order of writing: the first is the lowest bit.
struct Bits {
  std::uint32_t value = 0, count = 0;
};

Bits highest_first(std::uint32_t value, std::uint32_t count) {
  Bits bits{0, count};
  for (std::uint32_t i = 0; i < count; ++i) bits.value |= (value >> i & 1U) << (count - 1 - i);
  return bits;
}

/// Of the leaves of Huffman's tree, and 0 for a symbol that never occurs.
std::vector<std::uint32_t> tree_depths(const std::vector<std::uint32_t>& counts) {
  using Subtree = std::pair<std::uint32_t, std::size_t>;
  std::priority_queue<Subtree, std::vector<Subtree>, std::greater<>> subtrees;
  for (std::size_t symbol = 0; symbol < counts.size(); ++symbol) {
    if (counts[symbol] > 0) subtrees.emplace(counts[symbol], symbol);
  }
  std::vector<std::size_t> parents(counts.size(), 0);
  while (subtrees.size() > 1) {
    Subtree joined{0, parents.size()};
    for (int side = 0; side < 2; ++side, subtrees.pop()) {
      joined.first += subtrees.top().first;
      parents[subtrees.top().second] = joined.second;
    }
    parents.push_back(0);
    subtrees.push(joined);
  }
  std::vector<std::uint32_t> depths(parents.size(), 0);
  for (std::size_t node = parents.size(); node-- > 0;)
    depths[node] = parents[node] == 0 ? 0 : depths[parents[node]] + 1;
  depths.resize(counts.size());
  return depths;
}

/// At least two symbols must occur.
std::vector<Bits> huffman_code(std::vector<std::uint32_t> counts) {
  std::vector<std::uint32_t> depths = tree_depths(counts);
  for (; std::ranges::max(depths) > longest_code; depths = tree_depths(counts)) {
    for (std::uint32_t& count : counts) count = (count + 3) / 4;
  }
  std::vector<Bits> code(counts.size());
  for (std::uint32_t depth = 1, next = 0; depth <= longest_code; ++depth, next *= 2) {
    for (std::size_t symbol = 0; symbol < code.size(); ++symbol) {
      if (depths[symbol] == depth) code[symbol] = highest_first(next++, depth);
    }
  }
  return code;
}

/// It overwrites up to eight bytes beyond those that it has filled.
class BitWriter {
 public:
  explicit BitWriter(char* target) : next_(target) {}

  /// At most 56 bits may come between two calls of `flush`.
  void add(Bits bits) {
    pending_ |= std::uint64_t{bits.value} << count_;
    count_ += bits.count;
  }
  void flush() {
    std::memcpy(next_, &pending_, sizeof pending_);
    next_ += count_ / 8;
    pending_ >>= count_ / 8 * 8;
    count_ %= 8;
  }
  void write(Bits bits) {
    add(bits);
    flush();
  }
  [[nodiscard]] char* end() const { return next_ + (count_ > 0 ? 1 : 0); }

 private:
  char* next_;
  std::uint64_t pending_ = 0;
  std::uint32_t count_ = 0;
};

/// Calls `letter` for each byte that no repeat covers, and `repeat` between them.
template <class OnLetter, class OnRepeat>
void for_each_symbol(std::span<const std::byte> bytes, const std::vector<Repeat>& repeats, OnLetter letter,
                     OnRepeat repeat) {
  std::size_t at = 0;
  for (const Repeat& next : repeats) {
    for (; at < next.start; ++at) letter(std::to_integer<int>(bytes[at]));
    repeat(length_ranges[next.length], distance_ranges[next.distance / 4]);
    at += next.length;
  }
  for (; at < bytes.size(); ++at) letter(std::to_integer<int>(bytes[at]));
  letter(end_of_block);
}

/// The header of a last block with codes of its own. Their lengths are plain numbers of four bits.
void write_codes(const std::vector<Bits>& letters, const std::vector<Bits>& distances, BitWriter& out) {
  constexpr int length_symbols = 19, run_symbols = 3;  // those for runs come first, and are not used
  for (const Bits field :
       {Bits{1, 1}, {2, 2}, {letter_symbols - 257, 5}, {distance_symbols - 1, 5}, {length_symbols - 4, 4}}) {
    out.write(field);
  }
  for (int symbol = 0; symbol < length_symbols; ++symbol) out.write({symbol < run_symbols ? 0U : 4U, 3});
  for (const std::vector<Bits>* code : {&letters, &distances}) {
    for (const Bits& symbol : *code) out.write(highest_first(symbol.count, 4));
  }
}

void append_coded(std::span<const std::byte> bytes, const std::vector<Repeat>& repeats, std::string& stream) {
  std::vector<std::uint32_t> letter_counts(letter_symbols, 0), distance_counts(distance_symbols, 0);
  distance_counts[0] = distance_counts[1] = 1;
  std::size_t bits = 0;
  for_each_symbol(
      bytes, repeats, [&](int letter) { ++letter_counts[letter]; },
      [&](const RangeSymbol& length, const RangeSymbol& distance) {
        ++letter_counts[length.symbol];
        ++distance_counts[distance.symbol];
        bits += length.place_bits + distance.place_bits;
      });
  const std::vector<Bits> letters = huffman_code(letter_counts), distances = huffman_code(distance_counts);
  for (int symbol = 0; symbol < letter_symbols; ++symbol)
    bits += std::size_t{letter_counts[symbol]} * letters[symbol].count;
  for (int symbol = 0; symbol < distance_symbols; ++symbol)
    bits += std::size_t{distance_counts[symbol]} * distances[symbol].count;

  constexpr std::size_t header_and_slack = 192;
  const std::size_t start = stream.size();
  stream.resize(start + bits / 8 + header_and_slack);
  BitWriter header(&stream[start]);
  write_codes(letters, distances, header);
  BitWriter out = header;  // a copy whose address nobody has stays in registers
  for_each_symbol(
      bytes, repeats, [&](int letter) { out.write(letters[letter]); },
      [&](const RangeSymbol& length, const RangeSymbol& distance) {
        out.add(letters[length.symbol]);
        out.add({length.place, length.place_bits});
        out.add(distances[distance.symbol]);
        out.write({distance.place, distance.place_bits});
      });
  stream.resize(out.end() - stream.data());
}

void append_stored(std::span<const std::byte> bytes, std::string& stream) {
  constexpr std::size_t longest = 65535, header = 5, checksum = 4;
  stream.reserve(stream.size() + bytes.size() + (bytes.size() / longest + 1) * header + checksum);
  do {
    const std::size_t length = std::min(bytes.size(), longest);
    stream += length == bytes.size() ? '\1' : '\0';
    for (const std::size_t byte : {length, length >> 8U, ~length, ~length >> 8U}) stream += static_cast<char>(byte);
    stream.append(reinterpret_cast<const char*>(bytes.data()), length);
    bytes = bytes.subspan(length);
  } while (!bytes.empty());
}

}  // namespace

std::string deflate_numbers(std::span<const std::byte> bytes, std::size_t width) {
  const std::vector<Repeat> repeats =
      width == 8 ? find_repeats<std::uint64_t>(bytes) : find_repeats<std::uint32_t>(bytes);
  std::size_t repeated = 0;
  for (const Repeat& repeat : repeats) repeated += repeat.length;
  std::string stream = "\x78\x01";
  if (repeated > bytes.size() / 4) {
    append_coded(bytes, repeats, stream);
  } else {
    append_stored(bytes, stream);
  }
  const uLong checksum = adler32_z(1, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  for (const unsigned shift : {24U, 16U, 8U, 0U}) stream += static_cast<char>(checksum >> shift);
  return stream;
}

}  // namespace infem
