infem_add_test(operators PARALLEL LINK infem_operators infem::mfem)
