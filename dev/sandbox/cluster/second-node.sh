#!/usr/bin/env -S unshare --net --mount --uts --ipc bash
# Shapes new namespaces into a second node. It keeps the first one's processes and cgroups, and so ends with it.
#   second-node.sh --node=PROGRAM
set -euo pipefail
echo node2 >/proc/sys/kernel/hostname
mkdir -p node2/lib logs/node2/node
ln -s ../logs/node2 node2/logs
cd node2
ln -s ../{toolchain.json,ca.crt,server.crt,server.key} .
sed s/127.0.0.1/10.244.0.1/ ../kubeconfig >kubeconfig
export KUBECONFIG=$PWD/kubeconfig

mount -t tmpfs none /run
mount --bind lib /var/lib
mount --bind logs/node /var/log
mount --make-rshared /

# One link, to the first node. The addresses are those of addresses.ts.
on_first() { nsenter --net=/proc/1/ns/net "$@"; }
ip link set lo up
ip link add cni0 address 02:00:0a:f4:01:01 type bridge
ip address add 10.244.1.1/24 dev cni0
ip link set cni0 up
ip link add node1 type veth peer name node2 netns 1
ip link set node1 up
on_first ip link set node2 up
ip route add default via 10.244.0.1 dev node1 onlink
on_first ip route add 10.244.1.0/24 via 10.244.1.1 dev node2 onlink
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables

exec "${1#--node=}" "${BASH_SOURCE[0]%/*}/second-node.ts"
