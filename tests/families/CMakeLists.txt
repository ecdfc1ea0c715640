infem_add_test(families PARALLEL LINK infem_model infem::mfem)
