# shellcheck shell=bash disable=SC2154
# The pinned packages. There is one environment, and each tier only adds to it, so the program is never rebuilt for one.

tiers=(run test lint)
rattler='py-rattler==0.22.0'  # one wheel for every Python from 3.8 on

pins() { sed '/^#/d' "$checkout/tools/environment/$1.lock"; }

# An environment has its own path written into it, so one that was moved or copied does not count.
has_tier() { [[ -d $prefix/conda-meta ]] && has_stamp "tier-$1" "$prefix $(pins "$1")"; }

# A tier is stamped only after those before it, but their pins may have changed since.
is_installed() {
  local tier
  for tier in "${tiers[@]}"; do
    has_tier "$tier" || return 1
    if [[ $tier == "$1" ]]; then return; fi
  done
}

has_special_character() { [[ $1 == *[][[:space:]\"\'\\\$\`:\;,\#%\&\|\(\)\<\>\*\?]* ]]; }

check_machine() {
  local glibc elsewhere="Move the checkout, or keep its build elsewhere: ln -sT /some/other/folder '$checkout/.infem'"
  glibc=$(getconf GNU_LIBC_VERSION 2>/dev/null || true)
  if [[ ! $glibc =~ ^glibc\ 2\.([0-9]+) ]] || ((BASH_REMATCH[1] < 28)); then
    die "the pinned packages need glibc 2.28 or later, and this machine has ${glibc:-another C library}. \
docs/install.md shows how to build against your own MFEM and MPI."
  fi
  if has_special_character "$state"; then
    die "conda-forge's compiler and MPI cannot live in '$state', whose path has a space or a special character. $elsewhere"
  fi
  ((${#prefix} <= 200)) || die "conda packages cannot live in $state, whose path is over 196 characters. $elsewhere"
  command -v flock >/dev/null || die "the set-up needs flock, from util-linux, on PATH"
}

# Sets `installer` to the command that runs rattler_install.py, and fetches py-rattler first if need be.
use_rattler() {
  local python folder=$state/rattler
  for python in python3 python3.{14..8} ""; do
    [[ -n $python ]] || fail_without_installer "Python 3.8 or later"
    if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 8))' </dev/null &>/dev/null; then break; fi
  done
  installer=(env -u PYTHONHOME "PYTHONPATH=$folder" "$python" -s "$checkout/tools/setup/rattler_install.py")
  if [[ -d $folder ]] && has_stamp rattler "$rattler"; then return; fi

  rm -rf "$stamps/rattler" "$folder" "$state/tmp/venv"
  local fetch=("$python" -E -m pip install)
  if ! "$python" -E -m pip --version </dev/null &>/dev/null; then
    if "$python" -I -m venv "$state/tmp/venv" </dev/null &>/dev/null; then
      fetch=("$state/tmp/venv/bin/python" -I -m pip install)
    elif command -v uv >/dev/null; then
      fetch=(uv pip install --python "$python")
    else
      fail_without_installer "pip or venv for $(command -v "$python") (on Debian and Ubuntu, the package python3-venv)"
    fi
  fi
  step "no micromamba, mamba or conda on PATH: fetching $rattler from PyPI" \
    env -u PYTHONPATH -u PYTHONHOME PIP_USER=0 PIP_REQUIRE_VIRTUALENV=0 "TMPDIR=$state/tmp" \
    "${fetch[@]}" --no-cache-dir --only-binary :all: --target "$folder" "$rattler" ||
    fail "could not fetch $rattler; check the network, or put micromamba on PATH"
  write_stamp rattler "$rattler"
}

fail_without_installer() {
  die "found no way to install packages. Put micromamba, mamba or conda on PATH (none needs root), or install $1."
}

# Sets `installer` to a command that takes create or install, --prefix, --offline and the pins.
choose_installer() {
  local program
  for program in micromamba mamba conda; do
    # A version manager may leave a command on PATH that does not run.
    env -u PYTHONPATH -u PYTHONHOME "$program" --version </dev/null &>/dev/null || continue
    installer=(env -u PYTHONPATH -u PYTHONHOME -u CONDA_PREFIX "MAMBA_ROOT_PREFIX=$state/mamba" "$program")
    installer_options=(--yes --override-channels --channel conda-forge)
    if [[ $program == conda ]]; then create_options=(--no-default-packages); fi
    return
  done
  use_rattler
}

# run_installer DESCRIPTION VERB ARGUMENT...: the user's mirrors and proxies apply, but all files stay in the checkout.
run_installer() {
  step "$1" env "CONDA_PKGS_DIRS=$state/packages" "XDG_CACHE_HOME=$state/cache" "TMPDIR=$state/tmp" \
    CONDA_REGISTER_ENVS=false CONDA_SUBDIR=linux-64 \
    "${installer[@]}" "$2" --prefix "$prefix" "${installer_options[@]}" "${@:3}"
}

# install_tier TIER PIN...: the pins are those of the tier and of all before it.
install_tier() {
  local tier=$1 attempt pin
  for attempt in cache network; do
    local action=(install) description="installing the $tier packages from conda-forge into $prefix"
    if [[ $tier == "${tiers[0]}" ]]; then
      # A new environment gets a new build: packages keep their old file dates, so ninja would miss the change.
      rm -rf "$stamps"/{tier-*,built-*,source-folder} "$prefix"
      action=(create "${create_options[@]}")
    else
      # Forget what an interrupted attempt recorded, so that each of its packages is unpacked again.
      for pin in $(pins "$tier"); do rm -f "$prefix/conda-meta/${pin//=/-}.json"; done
    fi
    if [[ $attempt == cache ]]; then
      has_stamp "downloaded-$tier" "$(pins "$tier")" || continue
      action+=(--offline) description="installing the $tier packages from earlier downloads into $prefix"
    fi
    if run_installer "$description" "${action[@]}" "${@:2}"; then
      write_stamp "downloaded-$tier" "$(pins "$tier")"
      write_stamp "tier-$tier" "$prefix $(pins "$tier")"
      return
    fi
  done
  fail "could not install the $tier packages; check the network and the free space in $state"
}

# install_packages LAST_TIER
install_packages() {
  local tier wanted=() installer=() installer_options=() create_options=()
  choose_installer
  for tier in "${tiers[@]}"; do
    if [[ -f $stamps/tier-$tier ]] && ! has_tier "$tier"; then
      say "the checkout was moved or its pins have changed: setting up afresh"
      rm -f "$stamps"/tier-*
    fi
  done
  for tier in "${tiers[@]}"; do
    mapfile -t -O "${#wanted[@]}" wanted < <(pins "$tier")
    has_tier "$tier" || install_tier "$tier" "${wanted[@]}"
    if [[ $tier == "$1" ]]; then return; fi
  done
}

# create_environment FOLDER: another environment with the pins of the first tier.
create_environment() {
  local prefix=$1 wanted installer=() installer_options=() create_options=()
  if has_special_character "$prefix" || ((${#prefix} > 200)); then
    die "conda packages cannot live in '$prefix': its path has a space, a special character or over 200 characters" 2
  fi
  choose_installer
  mapfile -t wanted < <(pins run)
  if has_stamp downloaded-run "$(pins run)" &&
    run_installer "installing earlier downloads into $prefix" create "${create_options[@]}" --offline "${wanted[@]}"; then
    return
  fi
  rm -rf "$prefix"
  if ! run_installer "installing from conda-forge into $prefix" create "${create_options[@]}" "${wanted[@]}"; then
    rm -rf "$prefix"
    fail "could not install the packages; check the network and the free space"
  fi
  write_stamp downloaded-run "$(pins run)"
}
