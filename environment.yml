# What building and running infem needs. ./infem installs the exact pins in tools/environment/run.lock;
# after a change here, run tools/dev python tools/environment/pin.py.
name: infem
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mfem=4.8=mpi_mpich*
  - hypre
  - mpich
  - cxx-compiler
  - sysroot_linux-64=2.28  # so that the program runs on clusters with an old glibc
  - cmake
  - ninja
  - cli11
  - eigen
  - fmt
  - hdf5=*=nompi*
  - nlohmann_json
  - opencl-headers
  - pugixml
  - tomlplusplus
  - xsimd
  - zlib
  - python=3.12
  - numpy
  - scipy
  - matplotlib-base
  - mpi4py
  - nanobind
  - scikit-build-core
  - pip
