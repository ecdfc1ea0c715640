infem_add_layer(study PUBLIC infem_model infem_inference PRIVATE tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json ZLIB::ZLIB)
