add_subdirectory(files)
infem_add_layer(mesh EXCLUDE "/src/mesh/files/" PUBLIC infem_device infem_mesh_files PRIVATE infem::mfem)
