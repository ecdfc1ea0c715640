infem_add_test(operators_gpu PARALLEL SLOW LINK infem_operators)
