# Part of the install script. The installed `file` then looks for libraries in `library_folder`, which is relative to its
# own, and next in the folders that it was linked with, except those inside `environment`, which may be empty.
# INSTALL_RPATH cannot say this, since conda's compiler and MPI's flags add folders of their own.
function(infem_set_run_path file library_folder environment)
  cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")  # --prefix may be relative
  set(file "$ENV{DESTDIR}${file}")
  file(READ_ELF "${file}" RPATH old_style RUNPATH new_style CAPTURE_ERROR error)
  if(NOT old_style AND NOT new_style)  # not ELF, or built with CMAKE_SKIP_RPATH
    return()
  endif()
  if(environment)
    file(REAL_PATH "${environment}" environment)
  endif()
  set(kept "$ORIGIN/${library_folder}")
  foreach(folder IN LISTS old_style new_style)
    if(IS_ABSOLUTE "${folder}")
      file(REAL_PATH "${folder}" real_folder)
      cmake_path(IS_PREFIX environment "${real_folder}" is_inside)
      if(NOT (environment AND is_inside))
        list(APPEND kept "${folder}")
      endif()
    endif()
  endforeach()
  list(REMOVE_DUPLICATES kept)
  list(JOIN kept ":" run_path)
  file(RPATH_SET FILE "${file}" NEW_RPATH "${run_path}")
endfunction()
