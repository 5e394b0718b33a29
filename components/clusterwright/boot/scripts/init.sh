# shellcheck shell=bash disable=SC2154 source=/dev/null
# Sourced by bootstrap.sh on the founder: starts the cluster.

# kubeadm would wait for such a pod until its timeout, and would not show its log.
init_cluster() {
  local pod
  kubeadm init "${cw_init[@]}" &
  while kill -0 $! 2>/dev/null; do
    for pod in etcd kube-{apiserver,controller-manager,scheduler}; do
      keeps_crashing "$pod" || continue
      kill $!
      end_of_log "$pod"
      say "$pod keeps crashing. The lines above are the end of its log"
      exit 1
    done
    sleep 1
  done
  wait $!
}

# Retried, as a manifest may use a kind that it defines itself.
apply_file() {
  retry 20 timeout 120 kubectl --kubeconfig /etc/kubernetes/admin.conf apply --server-side -f "$1"
}

# apply_download URL SHA256 [SED_SCRIPT]
apply_download() {
  local file=$cw_boot/download.yaml
  retry 20 curl --fail --silent --show-error --location --globoff --max-time 120 --output "$file" "$1"
  echo "$2  $file" | sha256sum --check --quiet || { say "$1 does not have the expected checksum"; return 1; }
  [[ -z ${3-} ]] || sed -i -E "$3" "$file"
  apply_file "$file"
}

place_keys
cw_init=(--config "$cw_boot/kubeadm.yaml" --skip-token-print)
if [[ -d $cw_boot/restore ]]; then
  cw_step restore
  . "$cw_boot/restore/restore.sh"
fi
cw_step kubeadm
place_kube_vip super-admin.conf
init_cluster
