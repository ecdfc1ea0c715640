infem_add_test(solvers PARALLEL LINK infem_solvers)
target_compile_definitions(test_solvers PRIVATE GMSH_MESHES="${PROJECT_SOURCE_DIR}/tests/mesh_files/data/plates")
