infem_add_layer(solvers PUBLIC infem_operators PRIVATE infem::hypre Eigen3::Eigen)
