infem_add_test(base PARALLEL LINK infem_base)
