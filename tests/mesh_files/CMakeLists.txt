infem_add_test(mesh_files LINK infem_mesh_files ZLIB::ZLIB)
target_compile_definitions(test_mesh_files PRIVATE MESH_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
