infem_add_test(api PARALLEL LINK infem::infem)
target_compile_definitions(test_api PRIVATE INFEM_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/cpp example)
