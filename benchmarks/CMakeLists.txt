add_executable(infem-benchmark main.cpp infem_side.cpp mfem_side.cpp roofline.cpp)
target_link_libraries(infem-benchmark PRIVATE infem_solvers infem::mfem)
