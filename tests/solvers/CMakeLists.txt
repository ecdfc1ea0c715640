infem_add_test(solvers PARALLEL LINK infem_solvers)
