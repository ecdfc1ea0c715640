infem_add_test(mesh PARALLEL LINK infem_mesh infem::mfem)
