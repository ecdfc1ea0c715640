cmake_minimum_required(VERSION 3.25)
project(infem VERSION 0.1.0 LANGUAGES C CXX)

option(INFEM_TESTS "Build the tests" ON)
option(INFEM_UNITY "Compile the sources of each folder as one file, which shortens a first build" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -fno-semantic-interposition)

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

# From the bottom up: each layer uses only those before it.
foreach(layer base device form mesh operators solvers model inference study api cli)
  add_subdirectory(src/${layer})
endforeach()
# No inner loop of a solve is in these layers, and -O2 would only lengthen the build.
foreach(layer form study api cli)
  target_compile_options(infem_${layer} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

if(NOT SKBUILD)
  add_subdirectory(benchmarks)
  include(cmake/Archive.cmake)
endif()
include(cmake/Install.cmake)

if(INFEM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
