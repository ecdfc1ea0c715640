#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace infem {

/// A zlib stream (RFC 1950 and 1951) of an array of numbers that are `width` bytes each: 8, or else taken as 4. It
/// looks only for whole numbers that repeat, which is several times as fast as zlib's own search through every byte.
/// An array with few repeats is stored as it is.
std::string deflate_numbers(std::span<const std::byte> bytes, std::size_t width);

}  // namespace infem
