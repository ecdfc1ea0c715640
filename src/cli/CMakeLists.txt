infem_add_layer(cli EXCLUDE "/main\\.cpp$" PUBLIC infem::infem infem_base PRIVATE CLI11::CLI11)
# CLI11 is slow to optimise and runs once.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE")

add_executable(infem main.cpp)
target_link_libraries(infem PRIVATE infem_cli)
