#pragma once

#include <span>
#include <string>

#include "study/report/draw/axis.hpp"
#include "study/report/draw/colours.hpp"
#include "study/report/draw/html.hpp"

namespace infem::report {

struct ColourScale {
  Palette palette;
  Range range;                                 ///< not flat
  bool has_lower = false, has_higher = false;  ///< whether some values lie beyond it
};

/// Numbers on a grid, compressed once. Colours are only its palette, so a scale that a later stage widens costs
/// nothing.
class Bitmap {
 public:
  /// The value of a pixel that shows nothing. Any other that is not finite is grey.
  static constexpr double blank = -std::numeric_limits<double>::max();

  Bitmap() = default;
  /// `values` are rows from the top. Those beyond `range` count as its ends.
  Bitmap(std::span<const double> values, int width, const Range& range);

  /// A PNG file, as the address of an image.
  [[nodiscard]] Html data_url(const ColourScale& scale) const;

 private:
  int width_ = 0, height_ = 0;
  Range range_;
  std::string data_chunk_;
};

}  // namespace infem::report
