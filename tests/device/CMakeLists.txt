infem_add_test(device PARALLEL LINK infem_device)

add_library(stand_in_opencl MODULE stand_in/opencl_driver.cpp)
target_include_directories(stand_in_opencl PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(stand_in_opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
add_dependencies(test_device stand_in_opencl)
target_compile_definitions(test_device PRIVATE INFEM_STAND_IN_OPENCL="$<TARGET_FILE:stand_in_opencl>")

add_subdirectory(cuda)
