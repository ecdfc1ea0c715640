# What tools/dev adds to environment.yml and test.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22
  - clang-22  # clang-tidy cannot read GCC's SIMD intrinsics, and comes without its own
  - mypy
  - ruff
  - scipy-stubs
  - shellcheck
