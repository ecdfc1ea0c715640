infem_add_layer(model PUBLIC infem_solvers)
