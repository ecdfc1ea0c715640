#pragma once

#include <string>
#include <string_view>

namespace infem {

/// `text` with every byte that could steer a terminal, or is not UTF-8, written as \xNN. Line breaks stay, and a tab
/// becomes a space.
std::string printable(std::string_view text);

}  // namespace infem
