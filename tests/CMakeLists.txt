find_package(doctest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# What every test runs with. PoCL links its kernels with the linker on PATH, and MPICH's ranks spin unless told to
# yield, which makes a test with more ranks than cores a hundred times slower.
cmake_path(GET CMAKE_LINKER PARENT_PATH linker_folder)
cmake_path(GET MPIEXEC_EXECUTABLE PARENT_PATH mpi_folder)
set(test_environment
    PATH=path_list_prepend:${linker_folder}
    PATH=path_list_prepend:${mpi_folder}
    MPIR_CVAR_ENABLE_HEAVY_YIELD=set:1
    MPIR_CVAR_DEVICE_COLLECTIVES=set:none
    OMP_WAIT_POLICY=set:passive
    XDG_CACHE_HOME=set:${PROJECT_BINARY_DIR}/cache
    PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python
    PYTHONDONTWRITEBYTECODE=set:1
    INFEM_PROGRAM=set:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/infem)
find_path(POCL_VENDORS_DIR pocl.icd PATH_SUFFIXES etc/OpenCL/vendors)
if(POCL_VENDORS_DIR)
  list(APPEND test_environment OCL_ICD_VENDORS=set:${POCL_VENDORS_DIR})
endif()

function(infem_register_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 900 ENVIRONMENT_MODIFICATION "${test_environment}")
endfunction()

add_library(test_main STATIC support/main.cpp)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_main PUBLIC infem_base doctest::doctest)
add_custom_target(quick_tests)

# The program test_<name> from the sources in the current folder. With PARALLEL, the cases of its
# suite "parallel" also run on three ranks. With SLOW, it is left out of the sanitizer's run.
function(infem_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PARALLEL;SLOW" "" "LINK")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  infem_compile_by_folder(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_main ${arg_LINK})
  # Tests spend their time in the libraries; optimising the test code only slows the build.
  target_compile_options(test_${name} PRIVATE -O0)
  if(arg_SLOW)
    infem_register_test(${name} slow test_${name})
  else()
    infem_register_test(${name} quick test_${name})
    add_dependencies(quick_tests test_${name})
  endif()
  if(arg_PARALLEL)
    infem_register_test(${name}_3_ranks parallel ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 ${MPIEXEC_PREFLAGS}
                        $<TARGET_FILE:test_${name}> --test-suite=parallel)
    set_tests_properties(${name}_3_ranks PROPERTIES RUN_SERIAL ON)
  endif()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# Each FOLDER/test_NAME.py is the test FOLDER/NAME.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
if(NOT INFEM_PYTHON)
  list(FILTER scripts EXCLUDE REGEX "^python/")
endif()
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "/test_(.*)\\.py$" "/\\1" name ${script})
  infem_register_test(${name} python ${Python3_EXECUTABLE} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/${script})
endforeach()

# The archive is packed only when its test is to run.
if(TARGET archive)
  add_test(NAME archive/pack COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target archive)
  set_tests_properties(archive/pack PROPERTIES FIXTURES_SETUP archive)
  set_tests_properties(archive/unpacked PROPERTIES FIXTURES_REQUIRED archive ENVIRONMENT INFEM_ARCHIVE=${INFEM_ARCHIVE})
else()
  set_tests_properties(archive/unpacked PROPERTIES DISABLED ON)
endif()

# The wheel takes its objects from this build, so that must be a release in a conda environment.
if(NOT (TARGET archive AND TARGET infem_core AND INFEM_UNITY AND CMAKE_CXX_FLAGS_RELEASE STREQUAL "-O2 -DNDEBUG"))
  set_tests_properties(install/wheel PROPERTIES DISABLED ON)
endif()
