# shellcheck shell=bash
# Brings a checkout's environment and build up to date. Sourced by ./infem and tools/dev.
#
# A step writes its stamp only after it has finished, so an interrupted step runs again. Whoever finds a stamp out of
# date takes the lock and looks again; an up-to-date checkout is only read, however many ranks start at once.

checkout=$(readlink -f "${BASH_SOURCE[0]%/*}/../..")
state=$(readlink -m "$checkout/.infem")  # may be a link to another disk
prefix=$state/env
build=$state/build
stamps=$state/stamps
log=$state/setup.log

# shellcheck source=tools/setup/steps.sh
source "$checkout/tools/setup/steps.sh"
# shellcheck source=tools/setup/packages.sh
source "$checkout/tools/setup/packages.sh"

# Changes when a file that TARGET is built from is edited, added, renamed or removed. Far cheaper than asking ninja.
fingerprint() {
  local inputs=(CMakeLists.txt CMakePresets.json cmake src)
  if [[ $1 == all ]]; then inputs+=(tests benchmarks); fi
  echo "$checkout"
  {
    find "${inputs[@]/#/$checkout/}" ! -type d ! -name '.*' ! -name '*.pyc' -printf '%p %s %T@\n'
    # The program holds the examples, but not the results that a run may have left among them.
    find "$checkout/examples" -maxdepth 2 -regex '.*\.\(toml\|csv\|geo\|msh\|py\|cpp\|txt\)' -printf '%p %s %T@\n'
  } | LC_ALL=C sort | cksum
}

is_built() {
  [[ -z $1 ]] || { [[ -x $build/bin/infem ]] && has_stamp "built-$1" "$(fingerprint "$1")"; }
}

# The build sees none of the caller's flags, search paths or MPI launcher.
build_target() {
  local target=$1 sources program_sources jobs tests=OFF
  local isolated=(env -i "PATH=$prefix/bin:/usr/bin:/bin" "TMPDIR=$state/tmp" LC_ALL=C CC=cc CXX=c++)
  # Taken first, so that an edit during the build is noticed next time.
  sources=$(fingerprint "$target") program_sources=$(fingerprint infem)
  jobs=$("$checkout/tools/jobs")
  rm -f "$stamps"/built-*
  if has_tier test; then tests=ON; fi
  if ! has_stamp source-folder "$checkout"; then rm -rf "$build"; fi
  write_stamp source-folder "$checkout"

  local settings
  settings="$tests python $(<"$checkout/CMakePresets.json")"
  if [[ ! -f $build/build.ninja ]] || ! has_stamp configured "$settings"; then
    rm -f "$stamps/configured"
    step "configuring the build" "${isolated[@]}" cmake --fresh --preset release -S "$checkout" -B "$build" \
      -DCMAKE_PREFIX_PATH="$prefix" -DINFEM_TESTS=$tests -DINFEM_PYTHON=ON || fail "CMake could not configure the build"
    write_stamp configured "$settings"
  fi
  step "compiling, $jobs at a time (the first build takes some minutes)" \
    "${isolated[@]}" cmake --build "$build" --target infem "$target" --parallel "$jobs" || fail "the build failed"
  write_stamp built-infem "$program_sources"
  if [[ $target == all ]]; then write_stamp built-infem_python "$program_sources"; fi
  write_stamp "built-$target" "$sources"
}

# set_up TIER [TARGET]: installs the packages up to TIER, and builds the program and the CMake target.
set_up() {
  local tier=$1 target=${2:-}
  if is_installed "$tier" && is_built "$target"; then return; fi
  check_machine
  take_lock "$tier"
  is_installed "$tier" || install_packages "$tier"
  is_built "$target" || build_target "$target"
  release_lock
}

# LD_LIBRARY_PATH stays, since a GPU driver may be found through it; the environment's run paths take precedence.
enter_environment() {
  export PATH=$build/bin:$prefix/bin:$PATH CONDA_PREFIX=$prefix CC=$prefix/bin/cc CXX=$prefix/bin/c++
  export CMAKE_PREFIX_PATH=$prefix${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH} PYTHONNOUSERSITE=1
  unset PYTHONHOME
}

# For the project's own checks, whose outcome must not depend on the caller's shell.
forget_user_settings() {
  export CMAKE_PREFIX_PATH=$prefix
  unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH PYTHONPATH \
    PYTEST_ADDOPTS INFEM_DEVICE INFEM_SOLVES
}
