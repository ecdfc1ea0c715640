include(gpu/embed_sources.cmake)

infem_add_layer(device PUBLIC infem_base)
file(GLOB kernels CONFIGURE_DEPENDS gpu/kernels/*.cl)
infem_embed_sources(infem_device ${kernels})

# The drivers are found at run time; only OpenCL's headers are needed to build.
find_path(OPENCL_INCLUDE_DIR CL/cl_icd.h REQUIRED)
target_include_directories(infem_device SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(infem_device PRIVATE ${CMAKE_DL_LIBS})
