infem_add_layer(operators PUBLIC infem_mesh infem_form)
