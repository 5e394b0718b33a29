#!/bin/bash
# Renews a control plane's certificates once a third of their life is left: renew.sh [install]
set -e
here=$(dirname "$0")
keys=/etc/kubernetes/pki
units=/etc/systemd/system/clusterwright-renew
life=$(grep -oP 'Period": "\K[0-9]+' "$here/renewal.yaml")
pause=$((life < 72000 ? life / 20 : 3600))

if [[ $1 ]]; then
  printf '%s\n' '[Service]' Type=oneshot TimeoutStartSec=30m "ExecStart=/bin/bash $0" >$units.service
  printf '%s\n' '[Timer]' On{Active,UnitInactive}Sec=$pause AccuracySec=1 '[Install]' WantedBy=timers.target >$units.timer
  exec systemctl enable --now "${units##*/}.timer"
fi

# etcd SECONDS CALL BODY
etcd() {
  curl -fs --noproxy '*' -m "$1" --cacert $keys/etcd/ca.crt --cert $keys/etcd/peer.crt --key $keys/etcd/peer.key \
    -d "$3" "https://127.0.0.1:2379/v3/$2"
}

# containers NAME... prints the ids of those static pods' containers.
containers() {
  local name
  for name; do
    ctr -n k8s.io c ls -q "labels.\"io.kubernetes.pod.name\"==$name-$node,labels.\"io.cri-containerd.kind\"==container"
  done
}

# lasts N tells whether an Nth of the certificates' life is left.
lasts() { openssl x509 -checkend $((life / $1)) -in $keys/apiserver.crt >/dev/null; }
unlock() { [[ ! -s $mark ]] || etcd 10 lease/revoke "{$(<"$mark")}" >/dev/null || :; }

# The mark outlives a run that is cut short, which may have renewed the certificates and restarted nothing.
mark=$here/renewing
lasts 3 || touch "$mark"
[[ -e $mark ]] || exit 0

# A lock in etcd makes the machines take turns. If etcd cannot give one, the cluster is down, and none need wait.
# A machine whose API server does not come back keeps the lock, so the others put off their restart while they can.
unlock
if etcd 10 lease/grant "{\"TTL\":$((life / 12 + 900))}" | grep -o '"ID":"[0-9]*"' >"$mark"; then
  lease=$(<"$mark")
  if ! etcd 600 lock/lock "{\"name\":\"$(echo -n /clusterwright/renewal | base64)\",${lease/ID/lease}}" >/dev/null && lasts 6; then
    unlock
    echo another control plane has not finished its renewal
    exit 1
  fi
fi
kubeadm certs renew all --config "$here/renewal.yaml"

# etcd reads its certificates anew for each connection, so it goes on running.
node=$(sed -n 's/.*- --name=//p' /etc/kubernetes/manifests/etcd.yaml)
old=$(containers kube-{apiserver,controller-manager,scheduler,vip})
# An API server stops listening at once, but would then wait a minute for its watches.
for signal in TERM KILL; do
  for id in $old; do ctr -n k8s.io t kill -s $signal "$id" 2>/dev/null || :; done
  sleep 3
done
port=$(sed -n 's/.*- --secure-port=//p' /etc/kubernetes/manifests/kube-apiserver.yaml)
for ((left = 300; ; left--)); do
  ! curl -fsk --noproxy '*' -m 2 -o /dev/null "https://127.0.0.1:$port/readyz" || break
  ((left)) || { echo the API server has not come back && exit 1; }
  sleep 1
done
# A balancer needs some health checks to take this machine back.
sleep $((pause < 600 ? 0 : 30))
unlock
rm "$mark"
