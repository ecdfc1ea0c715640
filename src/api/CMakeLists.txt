infem_add_layer(api PUBLIC infem_study)

# libinfem.so: every layer, of which only what src/infem declares can be seen from outside.
add_library(infem_library SHARED $<TARGET_OBJECTS:infem_api>)
add_library(infem::infem ALIAS infem_library)
set_target_properties(infem_library PROPERTIES OUTPUT_NAME infem LINKER_LANGUAGE CXX
                                               LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(infem_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_compile_features(infem_library INTERFACE cxx_std_20)
target_link_libraries(infem_library PUBLIC MPI::MPI_CXX PRIVATE infem_study)
target_link_options(infem_library PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,defs)
