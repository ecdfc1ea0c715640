# With INFEM_UNITY, the target's sources in one folder are compiled as one file. A source with flags of its own, or with
# the property SKIP_UNITY_BUILD_INCLUSION, stays alone. Unlike batches of a fixed size, folders do not regroup when a
# file is added.
function(infem_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${INFEM_UNITY} UNITY_BUILD_MODE GROUP)
  if(INFEM_UNITY)  # GCC takes an included source for a header, where types of an unnamed namespace are suspect
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
endfunction()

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
  infem_compile_by_folder(infem_${name} ${sources})
  target_include_directories(infem_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(infem_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
