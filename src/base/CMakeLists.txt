infem_add_layer(base PUBLIC MPI::MPI_CXX OpenMP::OpenMP_CXX fmt::fmt PRIVATE ${CMAKE_DL_LIBS})
