# The toolchain of tools/environment/run.lock. On conda-forge, its global pins take the place of this file.
c_compiler: [gcc]
c_compiler_version: ["15"]
cxx_compiler: [gxx]
cxx_compiler_version: ["15"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
python: ["3.12"]
