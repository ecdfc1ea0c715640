infem_add_layer(study PUBLIC infem_model infem_inference PRIVATE tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json ZLIB::ZLIB)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS INFEM_VERSION="${PROJECT_VERSION}")
# It redefines assertions for toml++.
set_source_files_properties(input/toml_value.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
