#!/usr/bin/env bash
# Stands in for micromamba. It records each call in $MOCK/calls, and its "environment" is the build tools in
# $MOCK/tools. The file $MOCK/no-network fails every download, and $MOCK/stall holds an install halfway.
set -euo pipefail
[[ $1 != --version ]] || exit 0
echo "$*" >>"$MOCK/calls"
echo "installer chatter"
cat >/dev/null
if [[ -e $MOCK/no-network && $* != *--offline* ]]; then
  echo "could not resolve the host" >&2
  until [[ ! -e $MOCK/stall ]]; do sleep 0.02; done
  exit 1
fi
prefix=$3
mkdir -p "$prefix/conda-meta" "$prefix/bin"
touch "$prefix/half-written"
until [[ ! -e $MOCK/stall ]]; do sleep 0.02; done
cp -Pf "$MOCK"/tools/* "$prefix/bin"
rm "$prefix/half-written"
