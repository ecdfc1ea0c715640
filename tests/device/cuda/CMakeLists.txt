# A program of its own, because it loads a stand-in under the name of NVIDIA's driver.
infem_add_test(cuda PARALLEL LINK infem_device ${CMAKE_DL_LIBS})

add_library(stand_in_cuda SHARED stand_in/driver.cpp)
target_include_directories(stand_in_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(stand_in_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
add_dependencies(test_cuda stand_in_cuda)
target_compile_definitions(test_cuda PRIVATE INFEM_STAND_IN_CUDA="$<TARGET_FILE:stand_in_cuda>")

# Compiling this file is the test.
find_path(NVIDIA_INCLUDE_DIR nvrtc.h PATHS /usr/local/cuda
          PATH_SUFFIXES targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include include)
if(NVIDIA_INCLUDE_DIR AND EXISTS ${NVIDIA_INCLUDE_DIR}/cuda.h)
  target_sources(test_cuda PRIVATE official/declarations.cpp)
  target_include_directories(test_cuda SYSTEM PRIVATE ${NVIDIA_INCLUDE_DIR})
else()
  message(STATUS "cuda.h and nvrtc.h not found: the declarations of CUDA's functions will not be checked")
endif()
