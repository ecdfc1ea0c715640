#pragma once

#include <optional>
#include <string_view>

// The text of one cell as a number.
namespace infem::csv {

/// What a cell means in each of the two conventions. "0,5" has one meaning, "12" the same in both, and "1,234" two.
struct NumberMeanings {
  std::optional<double> with_decimal_point, with_decimal_comma;
};

/// Takes a sign (a Unicode minus too), thousands in groups of three, and an exponent with E or D. Never infinite.
NumberMeanings parse_number(std::string_view cell);

/// Empty, NA, NaN, a dash and the like.
bool is_missing(std::string_view cell);

/// A digit comes first, after any sign and decimal mark. The unit "1/s" does not count.
bool starts_like_number(std::string_view cell);

}  // namespace infem::csv
