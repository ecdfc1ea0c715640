# shellcheck shell=bash disable=SC2154
# Messages, stamps, the lock and long steps. Standard input and output belong to the program, so none touches them.

say() { echo "infem: $1" >&2; }

# die MESSAGE [STATUS]
die() {
  say "$1"
  exit "${2:-1}"
}

# Ends a failed set-up with the end of the log, and tells those who wait for the lock not to repeat it.
fail() {
  tail -n 30 "$log" >&2
  echo "$$ $RANDOM" >"$failure"
  die "$1. The whole log is $log"
}

has_stamp() { [[ -f $stamps/$1 && $(<"$stamps/$1") == "$2" ]]; }

write_stamp() {
  printf '%s\n' "$2" >"$stamps/new"
  mv -f "$stamps/new" "$stamps/$1"
}

# take_lock GOAL. The kernel drops the lock when its last holder ends, and steps inherit it: after a kill there is
# no stale lock, and no second set-up starts while a step of the first is still running.
take_lock() {
  if ! mkdir -p "$stamps" "$state/tmp" || [[ ! -w $state ]]; then
    die "cannot write to $state; make the checkout writable, or make .infem a link to a folder that is"
  fi
  failure=$stamps/failed-$1
  local earlier_failure status=0
  earlier_failure=$(cat "$failure" 2>/dev/null || true)
  exec {lock}>>"$state/lock"
  flock --nonblock "$lock" || status=$?
  if ((status == 1)); then
    if ((${PMI_RANK:-${PMIX_RANK:-0}} < 2)); then say "waiting for another process to finish setting up"; fi
    flock "$lock"
  elif ((status != 0)); then
    die "cannot lock a file in $state; make .infem a link to a folder on a file system that has locks"
  fi
  if [[ -f $failure && $(<"$failure") != "$earlier_failure" ]]; then
    die "the set-up failed in another process; see $log"
  fi
}

release_lock() { exec {lock}>&-; }

# Passes a signal on to the running step, and then ends by the same signal.
interrupted() {
  trap - "$1"
  kill -TERM "$step_process" 2>/dev/null || true
  wait "$step_process" || true
  say "interrupted; the same command carries on from here"
  kill "-$1" $$
}

# On a terminal, keeps ninja's count of finished files in view until the step ends.
show_progress() {
  while kill -0 "$step_process" 2>/dev/null; do
    printf '\r\033[K%s' "$(tail -n 1 "$log" | sed -n 's/^\(\[[0-9/]*\]\).*/  \1/p')" >&2
    sleep 0.2
  done
  printf '\r\033[K' >&2
}

# step DESCRIPTION COMMAND...: runs the command with its output in the log, which holds the latest set-up.
step() {
  local status=0
  if [[ -z ${step_process:-} ]]; then : >"$log"; fi
  say "$1"
  echo "== $1" >>"$log"
  "${@:2}" </dev/null >>"$log" 2>&1 &
  step_process=$!
  trap 'interrupted INT' INT
  trap 'interrupted TERM' TERM
  if [[ -t 2 ]]; then show_progress; fi
  wait "$step_process" || status=$?
  trap - INT TERM
  return $status
}
