#!/bin/sh
# Gives this node's pods a bridge, and reaches other nodes' pods through VXLAN on UDP port 8472, as flannel does.
# A cloud carries no packet that has a pod's address, so all else that pods send takes the node's address.
template='{range .items[*]}{.metadata.name} {.spec.podCIDR} {.status.addresses[?(@.type=="InternalIP")].address}{"\n"}{end}'

mac_of() {
  # shellcheck disable=SC2046 # each number of the address is an argument
  printf '02:00:%02x:%02x:%02x:%02x' $(echo "$1" | tr . ' ')
}

set_up() {
  ip link add tunnel address "$(mac_of "$2")" type vxlan id 1 local "$2" dev eth0 dstport 8472 nolearning
  ip address replace "${1%/*}/32" dev tunnel
  ip link set tunnel up
  iptables --wait --table nat --append POSTROUTING --source "$1" --out-interface eth0 --jump MASQUERADE
  ipam='{"type": "host-local", "subnet": "'$1'", "routes": [{"dst": "0.0.0.0/0"}]}'
  bridge='{"type": "bridge", "bridge": "pods", "isGateway": true, "hairpinMode": true, "mtu": 1450, "ipam": '$ipam'}'
  echo '{"cniVersion": "1.0.0", "name": "sandbox", "plugins": ['"$bridge"']}' >/etc/cni/net.d/sandbox.conflist
}

add_peer() {
  ip neighbour replace "${1%/*}" lladdr "$(mac_of "$2")" dev tunnel
  bridge fdb replace "$(mac_of "$2")" dev tunnel dst "$2"
  ip route replace "$1" via "${1%/*}" dev tunnel onlink
}

while true; do
  kubectl get nodes --output jsonpath="$template" | while read -r node range address; do
    if [ -z "$address" ]; then
      continue
    elif [ ! -e /etc/cni/net.d/sandbox.conflist ]; then
      [ "$node" != "$NODE" ] || set_up "$range" "$address"
    elif [ "$node" != "$NODE" ]; then
      add_peer "$range" "$address"
    fi
  done
  sleep 3
done
