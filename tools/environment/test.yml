# What ./infem --self-test adds to environment.yml. NVIDIA's packages are not free software, so they stay out of that.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - doctest
  - pytest
  - ccache
  - ipykernel
  - nbclient
  - ocl-icd
  - pocl-cpu
  - cuda-version=12.9  # the last that compiles for Volta
  - cuda-nvrtc
  - cuda-nvrtc-dev
  - cuda-cudart-dev_linux-64  # cuda.h
  - firefox  # opens the reports
  - gtk3  # Firefox links these two even without a display, and its package does not ask for them
  - alsa-lib
