# One layout serves `cmake --install`, the wheel and the conda package: bin, lib and include under a prefix, which for a
# wheel is the Python environment. The build folder has the same bin and lib.
if(SKBUILD OR NOT DEFINED CMAKE_INSTALL_LIBDIR)
  set(CMAKE_INSTALL_LIBDIR lib)  # as in conda, also where the system has lib64
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(program_destination ${CMAKE_INSTALL_BINDIR})
set(own_environment "")
if(SKBUILD)
  set(program_destination ${SKBUILD_SCRIPTS_DIR})
  # A wheel may go to another environment, so it must not name this one.
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.prefix, end='')"
                  OUTPUT_VARIABLE own_environment COMMAND_ERROR_IS_FATAL ANY)
endif()

install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/RunPath.cmake)

# Call it after the target's install(). FOLDER is where the target ends up, relative to the prefix; DESTINATION differs
# from it only in a wheel. FROM_BUILD leads from the target's folder in the build to the build's lib.
function(infem_find_library_nearby target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOLDER;DESTINATION;FROM_BUILD" "")
  cmake_path(ABSOLUTE_PATH arg_FOLDER BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${arg_FOLDER} OUTPUT_VARIABLE installed)
  # With both, the file has room for the installed run path. CMake would make room with empty entries, which have the
  # loader search the working folder.
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON
                                             INSTALL_RPATH "$ORIGIN/${arg_FROM_BUILD};$ORIGIN/${installed}")
  install(CODE "infem_set_run_path([[${arg_DESTINATION}/$<TARGET_FILE_NAME:${target}>]] [[${installed}]]
                                   [[${own_environment}]])")
endfunction()

# Options and results are structs that may grow, so a program is compiled again for each minor version. With the same
# number for both there is one file, as a wheel needs: it cannot hold links.
set(binary_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(infem_library PROPERTIES EXPORT_NAME infem VERSION ${binary_version} SOVERSION ${binary_version}
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(SKBUILD)
  set(name_link NAMELINK_SKIP)
endif()
install(TARGETS infem_library EXPORT infem LIBRARY ${name_link} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
infem_find_library_nearby(infem_library FOLDER ${CMAKE_INSTALL_LIBDIR} DESTINATION ${CMAKE_INSTALL_LIBDIR} FROM_BUILD .)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/src/infem TYPE INCLUDE FILES_MATCHING PATTERN *.hpp)

install(TARGETS infem DESTINATION ${program_destination})
infem_find_library_nearby(infem FOLDER ${CMAKE_INSTALL_BINDIR} DESTINATION ${program_destination} FROM_BUILD ../lib)

if(TARGET infem_core)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(package_folder lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/infem)
  if(SKBUILD)  # pyproject.toml names the rest of the package, so that an editable install follows the sources
    set(package_destination ${SKBUILD_PLATLIB_DIR}/infem)
  else()
    set(package_destination ${package_folder})
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/src/python/infem/ DESTINATION ${package_folder} PATTERN __pycache__ EXCLUDE)
  endif()
  install(TARGETS infem_core DESTINATION ${package_destination})
  infem_find_library_nearby(infem_core FOLDER ${package_folder} DESTINATION ${package_destination} FROM_BUILD ../../lib)
endif()

if(NOT SKBUILD)  # a wheel has it among its metadata
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
endif()

# find_package(infem) works from the prefix, and from the build folder.
set(config ${PROJECT_BINARY_DIR}/lib/cmake/infem)
include(${CMAKE_CURRENT_LIST_DIR}/infem-mpi.cmake)
infem_mpi_family(mpi_family)
configure_file(${CMAKE_CURRENT_LIST_DIR}/infem-config.cmake.in ${config}/infem-config.cmake @ONLY)
configure_file(${CMAKE_CURRENT_LIST_DIR}/infem-mpi.cmake ${config}/infem-mpi.cmake COPYONLY)
write_basic_package_version_file(${config}/infem-config-version.cmake COMPATIBILITY SameMajorVersion)
export(EXPORT infem NAMESPACE infem:: FILE ${config}/infem-targets.cmake)
install(EXPORT infem NAMESPACE infem:: FILE infem-targets.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/infem)
install(FILES ${config}/infem-config.cmake ${config}/infem-config-version.cmake ${config}/infem-mpi.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/infem)
