if(SKBUILD)  # pip builds against the environment that it runs in, activated or not
  list(APPEND CMAKE_PREFIX_PATH ${Python_ROOT_DIR})
endif()

# Packaged builds of MFEM and hypre ship no usable CMake configuration, so look for their files. They come first, since
# who lacks them mostly lacks the rest too.
find_path(MFEM_INCLUDE_DIR mfem.hpp)
find_library(MFEM_LIBRARY mfem)
find_path(HYPRE_INCLUDE_DIR HYPRE.h PATH_SUFFIXES hypre)
find_library(HYPRE_LIBRARY HYPRE)
foreach(needed MFEM_INCLUDE_DIR MFEM_LIBRARY HYPRE_INCLUDE_DIR HYPRE_LIBRARY)
  if(NOT ${needed})
    message(FATAL_ERROR "infem needs a parallel MFEM and its hypre, and ${needed} was not found. pip cannot install "
                        "them. Build in an environment made from infem's environment.yml:\n"
                        "  conda env create -f environment.yml && conda activate infem\n"
                        "or add your own to CMAKE_PREFIX_PATH; see docs/install.md.")
  endif()
endforeach()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(xsimd REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)

# conda's MPI puts its environment first in the run path, where an installed libinfem would hide the one just built.
# conda's compiler, or else CMake, names that folder anyway, and later.
cmake_path(GET MPI_CXX_HEADER_DIR PARENT_PATH mpi_prefix)
if(EXISTS "${mpi_prefix}/conda-meta" AND MPI_CXX_LINK_FLAGS STREQUAL "-Wl,-rpath,${mpi_prefix}/lib")
  set_property(TARGET MPI::MPI_CXX PROPERTY INTERFACE_LINK_OPTIONS "")
endif()

add_library(infem::hypre INTERFACE IMPORTED)
target_include_directories(infem::hypre INTERFACE ${HYPRE_INCLUDE_DIR})
target_link_libraries(infem::hypre INTERFACE ${HYPRE_LIBRARY} MPI::MPI_CXX)

set(MFEM_EXTRA_LIBRARIES "" CACHE STRING "What a static MFEM needs besides hypre and MPI, such as METIS")
add_library(infem::mfem INTERFACE IMPORTED)
target_include_directories(infem::mfem INTERFACE ${MFEM_INCLUDE_DIR})
target_link_libraries(infem::mfem INTERFACE ${MFEM_LIBRARY} ${MFEM_EXTRA_LIBRARIES} infem::hypre)

# Off by default, since packaged builds of parallel MUMPS link ParMETIS, which is not free.
option(INFEM_MUMPS "Factor sparse matrices with MUMPS, on all ranks" OFF)
if(INFEM_MUMPS)
  find_path(MUMPS_INCLUDE_DIR dmumps_c.h PATH_SUFFIXES mumps MUMPS)
  find_library(MUMPS_LIBRARY dmumps)
  if(NOT MUMPS_INCLUDE_DIR OR NOT MUMPS_LIBRARY)
    message(FATAL_ERROR "INFEM_MUMPS needs dmumps_c.h and libdmumps, built with the MPI that infem uses. Add their "
                        "prefix to CMAKE_PREFIX_PATH; see docs/solvers.md.")
  endif()
  set(MUMPS_EXTRA_LIBRARIES "" CACHE STRING "What a static MUMPS needs besides MPI, such as mumps_common and ScaLAPACK")
  add_library(infem::mumps INTERFACE IMPORTED)
  target_include_directories(infem::mumps INTERFACE ${MUMPS_INCLUDE_DIR})
  target_compile_definitions(infem::mumps INTERFACE INFEM_MUMPS)
  target_link_libraries(infem::mumps INTERFACE ${MUMPS_LIBRARY} ${MUMPS_EXTRA_LIBRARIES} MPI::MPI_CXX)
endif()
