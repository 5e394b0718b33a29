# shellcheck shell=bash disable=SC2154 source=/dev/null
# Sourced by init.sh before `kubeadm init`: fills etcd from a snapshot, and prepares its data for this cluster.

cw_kit=$cw_boot/restore
cw_work=/var/lib/clusterwright-restore
cw_pods=/etc/kubernetes/manifests

phase() { kubeadm init phase "$@" --config "$cw_boot/kubeadm.yaml"; }

# flag_of POD FLAG
flag_of() { sed -n "s/.*- --$2=//p" "$cw_work/$1.yaml"; }

# give_up POD MESSAGE
give_up() {
  tail -qn 5 /var/log/pods/kube-system_"$1"-*/*/*.log | cut -d' ' -f4- || :
  rm -rf "$cw_kit" "$cw_work"
  fail "$2. Remove the cause, raise backup.restore.revision, and run pulumi up"
}

# await POD MESSAGE COMMAND... waits for half an hour, unless a container of the pod has crashed five times.
await() {
  local deadline=$((SECONDS + 1800))
  until "${@:3}" &>/dev/null; do
    ! keeps_crashing etcd || give_up etcd "etcd does not start on the snapshot"
    if ((SECONDS > deadline)) || compgen -G "/var/log/pods/kube-system_$1-*/*/5.log" >/dev/null; then give_up "$1" "$2"; fi
    sleep 1
  done
}

# The tools are in container images, so a static pod runs them. The kubelet knows the mirrors and their logins.
unpack_snapshot() {
  local version
  version=$(sed -n 's/.*image: .*:v\?\([0-9.]*\).*/\1/p' "$cw_work/etcd.yaml")
  sed -e "s|ETCD_VERSION|$version|" -e "s|MEMBER|$(flag_of etcd name)|g" \
    -e "s|PEER|$(flag_of etcd initial-advertise-peer-urls)|g" "$cw_kit/pod.yaml" >"$cw_pods/restore.yaml"
  await restore "the snapshot could not be unpacked" test -e "$cw_work/done"
  mv "$cw_work/etcd/member" "$(flag_of etcd data-dir)"
  rm "$cw_pods/restore.yaml"
}

# The data is changed through an API server on a port that nobody else knows, so that no kubelet, controller or
# joining machine acts on it before that. No webhook can be reached from there, and no quota is kept up to date.
prepare_data() {
  local port private=16443
  port=$(flag_of kube-apiserver secure-port)
  ((port != private)) || private=16444
  sed -e "s/\\b$port\\b/$private/" -e '/- --\(en\|dis\)able.admission.plugins=/d' \
    -e 's/^\( *- \)kube-apiserver$/&\n\1--endpoint-reconciler-type=none\n\1--disable-admission-plugins=PLUGINS/' \
    -e 's/PLUGINS/MutatingAdmissionWebhook,ValidatingAdmissionWebhook,ValidatingAdmissionPolicy,ResourceQuota/' \
    "$cw_work/kube-apiserver.yaml" >"$cw_pods/kube-apiserver.yaml"
  cw_kubectl=(kubectl --kubeconfig /etc/kubernetes/super-admin.conf)
  cw_kubectl+=(--server "https://$(flag_of kube-apiserver advertise-address):$private")
  mv "$cw_work/etcd.yaml" "$cw_pods"
  await kube-apiserver "the API server does not start on the snapshot" "${cw_kubectl[@]}" get --raw /readyz
  retry 3 python3 "$cw_kit/prepare_data.py" "$cw_kit/plan.json" "${cw_kubectl[@]}" || give_up kube-apiserver "the data could not be prepared"
  apply_file() { retry 20 timeout 120 "${cw_kubectl[@]}" apply --server-side --force-conflicts -f "$1"; }
  . "$cw_boot/add-ons.sh"
  : >"$cw_boot/add-ons.sh"
}

install -d -m 700 "$cw_work"
phase preflight
phase certs all
phase kubeconfig all
phase etcd local
phase control-plane apiserver
mv "$cw_pods"/{etcd,kube-apiserver}.yaml "$cw_work"
phase kubelet-start
say "fetching the snapshot"
# The URL is a credential, so it is in a file.
retry 20 curl --fail --silent --show-error --speed-limit 1000 --speed-time 60 --config "$cw_kit/curl.conf" \
  --output "$cw_work/snapshot.age" || give_up restore "the snapshot could not be fetched"
unpack_snapshot
prepare_data
rm -rf "$cw_work"
# The API server may have crashed while etcd read a large snapshot, and that must not count against the next one.
rm -f /var/log/pods/kube-system_kube-apiserver-*/*/[4-9].log
say "the snapshot is restored"
# The snapshot has CoreDNS and kube-proxy already, with whatever an operator had changed in them.
cw_init+=("--skip-phases=preflight,addon")
