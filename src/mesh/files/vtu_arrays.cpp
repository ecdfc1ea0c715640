#include "mesh/files/vtu_arrays.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <utility>

#include "mesh/files/limits.hpp"

namespace infem::mesh_files {
namespace {

constexpr auto base64_digits = [] {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<std::int16_t, 256> digits{};
  digits.fill(-1);
  for (std::int16_t digit = 0; digit < 64; ++digit) digits[alphabet[digit]] = digit;
  return digits;
}();

[[noreturn]] void fail_array(const XmlFile& xml, pugi::xml_node array, std::string_view fault) {
  xml.fail(array, fmt::format("array {} {}", excerpt(array.attribute("Name").value()), fault));
}

/// The bytes of one binary array: a header of sizes, then the data, whole or in compressed blocks.
class BinaryArray {
 public:
  BinaryArray(const XmlFile& xml, pugi::xml_node array, bool appended) : xml_(xml), array_(array) {
    const pugi::xml_node root = xml.root();
    if (lower_case(root.attribute("byte_order").value()) == "bigendian") order_ = std::endian::big;
    wide_header_ = lower_case(root.attribute("header_type").value()) == "uint64";
    text_ = array.child_value();
    if (!appended) return;
    if (!xml.appended_data()) fail("is appended, but there is no <AppendedData>; the file is truncated");
    text_ = std::string_view(xml.source().bytes).substr(*xml.appended_data());
    text_.remove_prefix(std::min<std::size_t>(xml.whole(array, "offset", max_file_bytes), text_.size()));
    base64_ = lower_case(root.child("AppendedData").attribute("encoding").value()) != "raw";
  }

  std::vector<double> read(NumberType type, std::size_t count) {
    const std::string_view compressor = xml_.root().attribute("compressor").value();
    if (!compressor.empty() && compressor != "vtkZLibDataCompressor") {
      fail(fmt::format("is compressed with {}, which is not read; save the file with zlib or no compression",
                       excerpt(compressor)));
    }
    const std::size_t size = count * type.bytes;
    if (!compressor.empty()) return decode_numbers(inflate_blocks(size), type, order_);
    check_size(header(), size);
    return decode_numbers(take(size), type, order_);
  }

 private:
  [[noreturn]] void fail(std::string_view fault) const { fail_array(xml_, array_, fault); }

  void check_size(std::uint64_t stated, std::size_t wanted) const {
    if (stated != wanted) fail(fmt::format("holds {} bytes where {} are needed", stated, wanted));
  }

  /// The next bytes, valid until the next call. Padding may come anywhere, as writers encode the header apart or not.
  std::string_view take(std::uint64_t size) {
    constexpr std::string_view too_short = "ends early; the file is truncated or damaged";
    if (size > text_.size()) fail(too_short);
    if (!base64_) return std::exchange(text_, text_.substr(size)).substr(0, size);
    decoded_.clear();
    for (; decoded_.size() < size; text_.remove_prefix(1)) {
      if (text_.empty()) fail(too_short);
      const int digit = base64_digits[static_cast<unsigned char>(text_[0])];
      if (digit >= 0) {
        bits_ = bits_ << 6U | static_cast<unsigned>(digit);
        bit_count_ += 6;
        if (bit_count_ < 8) continue;
        bit_count_ -= 8;
        decoded_ += static_cast<char>(bits_ >> bit_count_);
      } else if (text_[0] == '=') {
        bit_count_ = 0;
      } else if (!is_space(text_[0])) {
        fail(fmt::format("has {} in its base64 data", excerpt(text_.substr(0, 1))));
      }
    }
    return decoded_;
  }

  std::uint64_t header() {
    return wide_header_ ? decode<std::uint64_t>(take(8), order_) : decode<std::uint32_t>(take(4), order_);
  }

  std::string inflate_blocks(std::size_t size) {
    const std::uint64_t blocks = header(), block_size = header(), last_size = header();
    std::vector<std::uint64_t> packed_sizes;
    for (std::uint64_t block = 0; block < blocks; ++block) packed_sizes.push_back(header());
    std::string plain;
    for (std::uint64_t block = 0; block < blocks; ++block) {
      const std::size_t start = plain.size();
      const std::uint64_t stated = block + 1 == blocks && last_size > 0 ? last_size : block_size;
      const std::string_view packed = take(packed_sizes[block]);
      if (stated > size - start || stated > max_deflate_ratio * packed.size()) {
        fail(fmt::format("has a compressed block of {} bytes, which is more than there can be", stated));
      }
      plain.resize(start + stated);
      uLongf found = stated;
      const int status = uncompress(reinterpret_cast<Bytef*>(plain.data() + start), &found,
                                    reinterpret_cast<const Bytef*>(packed.data()), packed.size());
      if (status != Z_OK || found != stated) fail("has damaged zlib data");
    }
    check_size(plain.size(), size);
    return plain;
  }

  const XmlFile& xml_;
  pugi::xml_node array_;
  std::string_view text_;
  std::endian order_ = std::endian::little;
  bool wide_header_ = false, base64_ = true;
  std::string decoded_;
  unsigned bits_ = 0, bit_count_ = 0;
};

}  // namespace

std::optional<NumberType> vtu_number_type(pugi::xml_node array) {
  using enum NumberType::Kind;
  const std::string name = lower_case(array.attribute("type").value());
  for (const int bytes : {1, 2, 4, 8}) {
    const std::string bits = std::to_string(8 * bytes);
    if (name == "int" + bits) return NumberType{signed_integer, bytes};
    if (name == "uint" + bits) return NumberType{unsigned_integer, bytes};
    if (name == "float" + bits && bytes >= 4) return NumberType{real, bytes};
  }
  return std::nullopt;
}

std::vector<double> read_vtu_array(const XmlFile& xml, pugi::xml_node array, std::size_t count) {
  if (count == 0) return {};
  const std::optional<NumberType> type = vtu_number_type(array);
  if (!type) fail_array(xml, array, fmt::format("has the type {}", excerpt(array.attribute("type").value())));
  const std::string format = lower_case(array.attribute("format").as_string("ascii"));
  if (format == "binary" || format == "appended") return BinaryArray(xml, array, format != "binary").read(*type, count);
  if (format != "ascii") fail_array(xml, array, fmt::format("has the unknown format {}", excerpt(format)));
  std::vector<double> values = xml.numbers(array);
  if (values.size() != count) {
    fail_array(xml, array, fmt::format("has {} values where {} are needed", values.size(), count));
  }
  return values;
}

}  // namespace infem::mesh_files
