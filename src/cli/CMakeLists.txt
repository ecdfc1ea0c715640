infem_add_layer(cli EXCLUDE "/main\\.cpp$" PUBLIC infem::infem infem_base PRIVATE CLI11::CLI11)
# CLI11 is slow to optimise and runs once. Unoptimised, GCC would add assertions that hold the paths of its headers.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE;-D_GLIBCXX_NO_ASSERTIONS")

# What `infem new` writes; starter.cpp describes each folder. By name, so that results beside an example stay out.
set(example_files
    synthetic-2d/problem.toml
    source-2d/problem.toml source-2d/observations.csv
    darcy-3d/problem.toml darcy-3d/observations.csv
    aquifer/problem.toml aquifer/valley.geo aquifer/valley.msh aquifer/heads.csv aquifer/pumping.csv
    aquifer/pumping_tests.csv
    geothermal/problem.toml geothermal/boreholes.csv
    elasticity/problem.toml elasticity/plate.geo elasticity/plate.msh
    furnace-wall/problem.toml furnace-wall/conductivity.csv
    mixed-darcy/problem.toml dg-transport/problem.toml eddy-current/problem.toml
    impedance-tomography/problem.toml impedance-tomography/electrodes.csv
    ice-slab/problem.toml ice-slab/stakes.csv
    plume/problem.toml
    pumping-tests/problem.toml pumping-tests/wells.csv pumping-tests/piezometers.csv
    waveform/problem.toml waveform/shots.csv waveform/receivers.csv
    python/source_2d.py)
list(TRANSFORM example_files PREPEND ${PROJECT_SOURCE_DIR}/examples/ OUTPUT_VARIABLE example_paths)
add_custom_command(OUTPUT example_files.cpp DEPENDS embed_examples.cmake ${example_paths} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/examples "-DFILES=${example_files}"
                           -DOUTPUT=example_files.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_examples.cmake)
target_sources(infem_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/example_files.cpp)

add_executable(infem main.cpp)
target_link_libraries(infem PRIVATE infem_cli)
