#include "study/report/draw/bitmap.hpp"

#include <zlib.h>

#include <new>
#include <vector>

#include "study/output/base64.hpp"

namespace infem::report {
namespace {

constexpr int blank_index = 0, undefined_index = 1, first_level = 2, level_steps = 253;

std::string big_endian(std::size_t value) {
  return {static_cast<char>(value >> 24U), static_cast<char>(value >> 16U), static_cast<char>(value >> 8U),
          static_cast<char>(value)};
}

std::string png_chunk(const char* type, const std::string& data) {
  const std::string body = type + data;
  return big_endian(data.size()) + body +
         big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

/// Differences of a smooth field repeat only in runs, and a search for other matches takes twice the time.
std::string deflate_runs(std::vector<Bytef>& bytes) {
  z_stream stream{};
  constexpr int window_bits = 10, memory_level = 7;
  if (deflateInit2(&stream, 1, Z_DEFLATED, window_bits, memory_level, Z_RLE) != Z_OK) throw std::bad_alloc();
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = bytes.data();
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace

Bitmap::Bitmap(std::span<const double> values, int width, const Range& range)
    : width_(width), height_(static_cast<int>(values.size()) / width), range_(range.empty() ? Range{0, 0} : range) {
  const double factor = range_.is_flat() ? 0 : level_steps / range_.length();
  const double lower = range_.lower, upper = range_.upper;
  constexpr Bytef less_row_above = 2;
  std::vector<Bytef> rows(values.size() + height_), above(width, 0);
  Bytef* next = rows.data();
  for (int row = 0; row < height_; ++row) {
    *next++ = less_row_above;
    for (int column = 0; column < width; ++column) {
      const double value = values[row * width + column];
      const double level = (std::clamp(value, lower, upper) - lower) * factor;
      const auto index = Range::can_hold(value) ? static_cast<Bytef>(first_level + 0.5 + level)
                                                : static_cast<Bytef>(value == blank ? blank_index : undefined_index);
      *next++ = static_cast<Bytef>(index - above[column]);
      above[column] = index;
    }
  }
  data_chunk_ = png_chunk("IDAT", deflate_runs(rows));
}

Html Bitmap::data_url(const ColourScale& scale) const {
  std::string palette = "\xff\xff\xff\x99\x99\x99";
  for (int level = 0; level <= level_steps; ++level) {
    const Rgb colour = colour_at(scale.palette, scale.range.share(range_.at(1.0 * level / level_steps)));
    palette.append(colour.begin(), colour.end());
  }
  const std::string one_byte_of_palette = {8, 3, 0, 0, 0};
  return Html::trusted("data:image/png;base64," +
                       base64("\x89PNG\r\n\x1a\n" +
                              png_chunk("IHDR", big_endian(width_) + big_endian(height_) + one_byte_of_palette) +
                              png_chunk("PLTE", palette) + png_chunk("tRNS", std::string(1, '\0')) + data_chunk_ +
                              png_chunk("IEND", "")));
}

}  // namespace infem::report
