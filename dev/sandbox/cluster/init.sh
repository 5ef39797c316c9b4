#!/usr/bin/env bash
# Process 1 of a sandbox. It shapes the new namespaces into a node, whose mounts and links all vanish with them.
set -euo pipefail
state=$1 node=$2
cd "$state"
echo node1 >/proc/sys/kernel/hostname

# Only this process joins the cluster's cgroups, and then starts again with them as its root.
if [[ ${3-} != joined ]]; then
  while read -r cgroup; do echo $$ >"$cgroup/cluster/cgroup.procs"; done <cgroups
  exec unshare --cgroup bash "$0" "$state" "$node" joined
fi

# The kubelet must see our cgroup as the root.
if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
  mount -t tmpfs none /sys/fs/cgroup
  mount -t cgroup2 none /sys/fs/cgroup
  mkdir /sys/fs/cgroup/init
  # Only a cgroup with no processes passes its controllers on.
  echo $$ >/sys/fs/cgroup/init/cgroup.procs
  sed -E 's/\S+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
else
  mount -t tmpfs none /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    [[ -n $controllers ]] || continue
    folder=/sys/fs/cgroup/${controllers#name=}
    mkdir "$folder"
    mount -t cgroup -o "${controllers/#name=/none,name=}" none "$folder"
    if [[ $controllers == *,* ]]; then
      for controller in ${controllers//,/ }; do ln -s "$folder" "/sys/fs/cgroup/$controller"; done
    fi
  done </proc/self/cgroup
fi

mkdir -p node/lib logs/node
mount -t tmpfs none /run
mount --bind node/lib /var/lib
mount --bind logs/node /var/log

# The kubelet sets these, and they belong to the whole machine. It gets copies.
for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops} kernel/keys/root_max{keys,bytes}; do
  cat "/proc/sys/$setting" >"/run/${setting//\//-}"
  mount --bind "/run/${setting//\//-}" "/proc/sys/$setting"
done
# Shared among the node and its pods only: unshare has cut these mounts off from the machine's.
mount --make-rshared /

# No link leads out. The addresses are those of addresses.ts.
ip link set lo up
ip link add cni0 address 02:00:0a:f4:00:01 type bridge
ip address add 10.244.0.1/24 dev cni0
ip link set cni0 up
ip route add 10.96.0.0/16 dev cni0
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables

# The shell stays, to reap orphans.
"$node" "${BASH_SOURCE[0]%/*}/boot.ts" &
wait $!
