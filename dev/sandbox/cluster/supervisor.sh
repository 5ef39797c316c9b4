#!/usr/bin/env bash
# Owns one sandbox: makes its cgroups, starts it in namespaces of its own, and removes all of it on the way out.
#   supervisor.sh STATE detached|tethered NODE   A tethered sandbox also ends when standard input closes.
#   supervisor.sh STATE clean                    Removes what a supervisor that was killed left behind.
# Whoever starts it passes on a lock on STATE as descriptor 3, so the lock is held for as long as the sandbox exists.
set -euo pipefail
state=$1 mode=$2
cgroups=()

clean() {
  set +e
  trap '' TERM INT HUP PIPE
  jobs -p | xargs --no-run-if-empty kill -KILL 2>/dev/null
  wait 2>/dev/null
  [[ -e $state/cgroups ]] && mapfile -t cgroups <"$state/cgroups"
  for cgroup in "${cgroups[@]}"; do
    for _ in {1..300}; do
      [[ -d $cgroup ]] || break
      find "$cgroup" -name cgroup.procs -exec cat {} + | xargs --no-run-if-empty kill -KILL
      find "$cgroup" -depth -type d -delete || sleep 0.1
    done 2>/dev/null
  done
  find "$state" -mindepth 1 -maxdepth 1 ! -name logs -exec rm -rf --one-file-system {} +
}

trap clean EXIT
trap exit TERM INT HUP
[[ $mode == clean ]] && exit
echo $$ >"$state/supervisor.pid"

# Each cgroup has two children: one for the cluster, and one for the commands that `exec` runs.
make_cgroup() {
  local cgroup=$1/tandem-${state##*/}-$$
  cgroups+=("$cgroup")
  echo "$cgroup" >>"$state/cgroups"
  for folder in "$cgroup" "$cgroup/cluster" "$cgroup/commands"; do
    mkdir "$folder"
    if [[ $1 == /sys/fs/cgroup/cpuset* ]]; then
      for file in cpuset.cpus cpuset.mems; do cat "$folder/../$file" >"$folder/$file"; done
    fi
  done
}

if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
  # Version 2 gives controllers only to the children of a cgroup with no processes, so ours lies at the root.
  make_cgroup /sys/fs/cgroup
  for parent in /sys/fs/cgroup "${cgroups[0]}"; do
    sed -E 's/\S+/+&/g' "$parent/cgroup.controllers" >"$parent/cgroup.subtree_control"
  done
else
  while IFS=: read -r _ controllers path; do
    [[ -z $controllers ]] || make_cgroup "/sys/fs/cgroup/${controllers#name=}${path%/}"
  done </proc/self/cgroup
fi

setpriv --pdeathsig KILL unshare --net --mount --pid --uts --ipc --fork --kill-child --mount-proc \
  bash "${BASH_SOURCE[0]%/*}/init.sh" "$state" "$3" 3>&- &
cluster=$!
echo $cluster >"$state/cluster.pid"

if [[ $mode == tethered ]]; then
  # A status above 128 is a timeout. Anything else is the end of the input.
  while kill -0 $cluster 2>/dev/null; do read -r -t 1 || (($? > 128)) || break; done
else
  wait $cluster
fi
