#!/bin/bash
# Sourced by join.sh when a control plane's join has failed after it was added to etcd.
#
# `kubeadm reset` removes that member only if the node had registered, and wipes its data either way. Beside one other
# member, that would cost etcd its quorum for good. So the member is removed here first.

etcd_flag() { sed -n "s/.*- --$1=//p" /etc/kubernetes/manifests/etcd.yaml; }

# ask_etcd CALL BODY asks each of the other members, until one answers.
ask_etcd() {
  local peer keys=/etc/kubernetes/pki/etcd
  for peer in $(etcd_flag initial-cluster | grep -o 'https://[^,]*'); do
    [[ $peer != "$(etcd_flag initial-advertise-peer-urls)" ]] || continue
    curl --fail --silent --noproxy '*' --max-time 10 --cacert $keys/ca.crt --cert $keys/peer.crt --key $keys/peer.key \
      --data "$2" "${peer%:*}:2379/v3/cluster/member/$1" && return
  done
  return 1
}

leave_etcd() {
  local members id
  members=$(ask_etcd list '{"linearizable":true}') || return
  id=$(tr -d ' \n' <<<"$members" | tr '{' '\n' | grep -F "\"$(etcd_flag initial-advertise-peer-urls)\"" | cut -d'"' -f4)
  [[ -z $id ]] || ask_etcd remove "{\"ID\":\"$id\"}" >/dev/null
}

# Succeeds if the API server has run, is not running, and had an etcd that it could use.
api_server_is_broken() {
  compgen -G '/var/log/pods/kube-system_kube-apiserver-*' >/dev/null && ! is_running kube-apiserver &&
    curl --fail --silent --noproxy '*' --max-time 10 --output /dev/null http://127.0.0.1:2381/health
}

# The kubelet talks only to its own API server, so no node or pod shows this fault. A ConfigMap tells `up` of it.
report_pod() {
  local text
  text=$(end_of_log "$1")
  text=${text:-It never started. Check that each file which its flags name exists.}
  timeout 60 kubectl --kubeconfig /etc/kubernetes/admin.conf --namespace kube-system create configmap \
    "clusterwright-failed.$(etcd_flag name)" --from-literal=pod="$1" --from-file=log=/dev/stdin <<<"$text"
  say "$1 does not start, so this machine has left etcd. Its log ends:"
  echo "$text"
}

# It returns only if the machine may be reset, and its join tried again.
after_failed_join() {
  local broken=
  ! api_server_is_broken || broken=kube-apiserver
  # etcd also crashes if the other members have changed since it was added, or were out of reach. A new join cures that.
  ! keeps_crashing etcd || [[ $(end_of_log etcd) =~ validating\ peerURLs|from\ peer\ urls ]] || broken=etcd
  if ! retry 20 leave_etcd; then
    say "this machine cannot leave etcd, so it is left as it is. See the first error above"
    exit 1
  fi
  if [[ -n $broken ]]; then
    report_pod "$broken"
    exit 1
  fi
}
