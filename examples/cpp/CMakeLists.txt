# A project of its own:  cmake -S examples/cpp -B build-example -DCMAKE_PREFIX_PATH=WHERE_INFEM_IS_INSTALLED
cmake_minimum_required(VERSION 3.25)
project(source_2d LANGUAGES CXX)

if(NOT TARGET infem::infem)
  find_package(infem REQUIRED)
endif()
add_executable(source_2d source_2d.cpp)
target_link_libraries(source_2d PRIVATE infem::infem)
