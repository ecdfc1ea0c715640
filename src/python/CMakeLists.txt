# The target infem_python assembles the importable package in BUILD/python/infem.
set(package ${PROJECT_BINARY_DIR}/python/infem)

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.hpp)
nanobind_add_module(infem_core NB_SUPPRESS_WARNINGS NB_DOMAIN infem ${sources})  # optimised for size
infem_compile_by_folder(infem_core ${sources})
set_target_properties(infem_core PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(infem_core PRIVATE infem::infem)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/infem infem/*.py infem/*.pyi infem/py.typed)
foreach(module IN LISTS modules)
  add_custom_command(OUTPUT ${package}/${module} DEPENDS infem/${module} COMMENT "Copying infem/${module}" VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/infem/${module} ${package}/${module})
endforeach()
list(TRANSFORM modules PREPEND ${package}/)
add_custom_target(infem_python ALL DEPENDS ${modules})
add_dependencies(infem_python infem_core)
