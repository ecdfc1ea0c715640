infem_add_layer(solvers PUBLIC infem_operators PRIVATE infem::hypre Eigen3::Eigen)
if(INFEM_MUMPS)
  target_link_libraries(infem_solvers PRIVATE infem::mumps)
endif()
