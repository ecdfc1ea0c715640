# The library infem_<name> from the sources in the current folder and its subfolders.
# EXCLUDE is a regular expression for sources that are built another way.
function(infem_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCLUDE" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCLUDE}")
  endif()
  add_library(infem_${name} STATIC ${sources} CMakeLists.txt)
  set_target_properties(infem_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(infem_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(infem_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
