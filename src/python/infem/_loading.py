"""Loads the library. The package imports this first."""

import importlib
import os

# GCC's OpenMP threads spin for milliseconds before they sleep, so a run that shares its cores can take tens of times as
# long. The runtime reads the limit once, when it is loaded; child processes need not see it.
_sets_limit = not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys()
if _sets_limit:
    os.environ["GOMP_SPINCOUNT"] = "3000"
try:
    importlib.import_module("infem._core")
finally:
    if _sets_limit:
        del os.environ["GOMP_SPINCOUNT"]
