find_package(pugixml REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
infem_add_layer(mesh_files PRIVATE fmt::fmt Eigen3::Eigen ZLIB::ZLIB pugixml::pugixml HDF5::HDF5)
