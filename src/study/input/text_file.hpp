#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace infem {

/// The file as UTF-8 with "\n" for line ends and no byte-order mark. It may be UTF-8, UTF-16, UTF-32 or Windows-1252
/// (Latin-1). Throws InputError if it is missing, unreadable, binary or above `max_mebibytes`.
std::string read_text_file(const std::filesystem::path& path, std::size_t max_mebibytes);

/// Without blanks at its ends, no-break and zero-width spaces included.
std::string_view trimmed(std::string_view text);
/// Of ASCII letters only.
std::string lower_case(std::string_view text);
/// A user's text for a message: in quotes, on one line, and cut if long.
std::string excerpt(std::string_view text);

}  // namespace infem
