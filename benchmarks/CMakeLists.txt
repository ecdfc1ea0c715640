add_executable(infem-benchmark main.cpp infem_side.cpp mfem_side.cpp roofline.cpp blocks.cpp)
target_link_libraries(infem-benchmark PRIVATE infem_solvers infem::mfem)
add_executable(infem-traffic traffic.cpp)
target_link_libraries(infem-traffic PRIVATE infem_study)
