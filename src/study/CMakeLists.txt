find_package(HDF5 REQUIRED COMPONENTS C HL)
infem_add_layer(study PUBLIC infem_model infem_inference
                PRIVATE tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json ZLIB::ZLIB hdf5::hdf5 hdf5::hdf5_hl)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS INFEM_VERSION="${PROJECT_VERSION}")
# It redefines assertions for toml++.
set_source_files_properties(input/toml_value.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# These pass over every entry of every array that is written, or every pixel.
set_source_files_properties(output/base64.cpp output/compressed_array.cpp output/deflate.cpp output/vtu.cpp
                            report/draw/bitmap.cpp report/pictures/view.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_UNITY_BUILD_INCLUSION ON)
