infem_add_test(inference PARALLEL LINK infem_inference Eigen3::Eigen)
