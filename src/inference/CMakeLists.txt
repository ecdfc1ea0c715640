# Of the model, inference sees only the abstract classes in model/inverse_problem.hpp, so it need not link it.
infem_add_layer(inference PUBLIC infem_device PRIVATE Eigen3::Eigen)
