infem_add_layer(device PUBLIC infem_base)
