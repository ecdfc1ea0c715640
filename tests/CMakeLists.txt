find_package(doctest REQUIRED)

add_library(test_main STATIC support/main.cpp)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_main PUBLIC infem_base doctest::doctest)

# The program test_<name> from the sources in the current folder. With PARALLEL, the cases of its
# suite "parallel" also run on three ranks.
function(infem_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PARALLEL" "" "LINK")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_main ${arg_LINK})
  # Tests spend their time in the libraries; optimising the test code only slows the build.
  target_compile_options(test_${name} PRIVATE -O1)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES LABELS quick TIMEOUT 900)
  if(arg_PARALLEL)
    add_test(NAME ${name}_3_ranks
             COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:test_${name}> --test-suite=parallel)
    set_tests_properties(${name}_3_ranks PROPERTIES LABELS parallel TIMEOUT 900 RUN_SERIAL ON)
  endif()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder ${folders})
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
