infem_add_test(system_solvers PARALLEL LINK infem_model)
