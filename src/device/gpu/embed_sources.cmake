# infem_embed_sources(target file...) makes the text of each file a string in the target's private header
# <embedded/STEM.hpp>, as infem::embedded::STEM. Editing a file configures again, so the headers exist before the
# first build, for the linter too.
function(infem_embed_sources target)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/generated)
  foreach(file ${ARGN})
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(GET file STEM stem)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    file(CONFIGURE OUTPUT ${root}/embedded/${stem}.hpp @ONLY CONTENT [[#pragma once

#include <string_view>

namespace infem::embedded {
inline constexpr std::string_view @stem@ = R"infem_source(@text@)infem_source";
}  // namespace infem::embedded
]])
  endforeach()
  target_include_directories(${target} PRIVATE ${root})
endfunction()
