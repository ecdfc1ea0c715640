infem_add_layer(form PUBLIC infem_base)
