# rattler-build build --recipe recipe --channel conda-forge
context:
  version: 0.1.0  # tests/install/test_sources.py holds it to that of CMakeLists.txt

package:
  name: infem
  version: ${{ version }}

source:
  path: ..

build:
  number: 0
  skip: not linux
  string: mpi_mpich_py${{ python | version_to_buildstring }}h${{ hash }}_0
  script: ${{ PYTHON }} -m pip install . --no-deps --no-build-isolation --verbose

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake >=3.25
    - ninja
    - libgomp
  host:
    - mfem 4.8.* mpi_mpich*
    - hypre * mpi_mpich*
    - mpich
    - cli11
    - eigen
    - fmt
    - hdf5 * nompi*
    - nlohmann_json
    - opencl-headers
    - pugixml
    - tomlplusplus
    - xsimd
    - zlib
    - python
    - nanobind >=2.12,<3
    - scikit-build-core >=1.0
    - pip
  run:
    - ${{ pin_compatible("mfem", exact=True) }}  # MFEM has no stable binary interface
    - python
    - numpy
    - scipy
    - matplotlib-base
  run_exports:
    - ${{ pin_subpackage("infem", upper_bound="x.x") }}

tests:
  - python:
      imports: [infem]
      pip_check: true
  - package_contents:
      bin: [infem]
      include: [infem/infem.hpp]
      files: [lib/cmake/infem/infem-config.cmake]
  - script:
      - test "$(infem --version)" = "infem ${{ version }}"
      - infem new first
      - mpirun -n 2 infem run first/problem.toml --out first/out

about:
  summary: Bayesian inversion for PDE models
  description: |
    Write the weak residual of a PDE with an unknown field in it, and give noisy measurements. infem derives every
    adjoint and Hessian, finds the most probable field, and says how uncertain it is, on CPU cores, MPI ranks and GPUs.
    The package holds the program, the Python package, and the C++ library with its headers.
  license: MIT
  license_file: LICENSE
