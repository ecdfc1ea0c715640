# The target `archive`: infem and the benchmark with all that they load, for a node with no network and no conda.
# It exists only in a conda environment, whose records say what each library is and under which licence.
cmake_path(GET MFEM_LIBRARY PARENT_PATH library_folder)
cmake_path(GET library_folder PARENT_PATH environment)
find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND AND EXISTS ${environment}/conda-meta)
  set(INFEM_ARCHIVE ${PROJECT_BINARY_DIR}/infem-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}.tar.xz)
  add_custom_target(archive
                    COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tools/pack_archive.py --prefix ${environment}
                            --readelf ${CMAKE_READELF} --strip ${CMAKE_STRIP} --output ${INFEM_ARCHIVE}
                            --library $<TARGET_SONAME_FILE:infem_library> $<TARGET_FILE:infem> $<TARGET_FILE:infem-benchmark>
                    COMMENT "Packing the archive" VERBATIM)
  add_dependencies(archive infem infem-benchmark)
endif()
