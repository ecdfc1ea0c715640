add_executable(infem-benchmark main.cpp infem_side.cpp mfem_side.cpp mfem_checkerboard.cpp roofline.cpp blocks.cpp direct.cpp)
set_target_properties(infem-benchmark PROPERTIES UNITY_BUILD ${INFEM_UNITY})
set_source_files_properties(mfem_side.cpp mfem_checkerboard.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(infem-benchmark PRIVATE infem_solvers infem::mfem)
add_executable(infem-traffic traffic.cpp)
target_link_libraries(infem-traffic PRIVATE infem_study)
target_compile_options(infem-traffic PRIVATE -O0)  # it counts, and times nothing
