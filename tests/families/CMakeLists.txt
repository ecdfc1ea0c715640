infem_add_test(families PARALLEL LINK infem_mesh infem::mfem)
