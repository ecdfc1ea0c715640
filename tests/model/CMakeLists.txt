infem_add_test(model PARALLEL LINK infem_model)
