include(gpu/embed_sources.cmake)

infem_add_layer(device PUBLIC infem_base)
file(GLOB kernels CONFIGURE_DEPENDS gpu/kernels/*.cl)
infem_embed_sources(infem_device ${kernels})
