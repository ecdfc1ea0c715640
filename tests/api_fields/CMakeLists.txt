infem_add_test(api_fields PARALLEL LINK infem::infem infem::mfem)
