infem_add_layer(mesh PUBLIC infem_device PRIVATE infem::mfem)
