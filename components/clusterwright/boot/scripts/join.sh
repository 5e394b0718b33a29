# shellcheck shell=bash disable=SC2154 source=/dev/null
# Sourced by bootstrap.sh on every machine but the founder.

# A join can fail, as etcd adds one member at a time. Reset then, or leftover files fail the next preflight.
# A reset empties three folders, which may also hold the user's files. So those are copied first, and put back.
join_cluster() {
  local kept=$cw_boot/kept folder folders=(/etc/kubernetes/{pki,manifests} /var/lib/kubelet)
  if mkdir "$kept" 2>/dev/null; then
    for folder in "${folders[@]}"; do [[ ! -d $folder ]] || cp -a "$folder/" "$kept"; done
  fi
  place_keys && kubeadm join --config "$cw_boot/kubeadm.yaml" && return
  [[ ! -e /etc/kubernetes/manifests/etcd.yaml ]] || { . "$cw_boot/failed-join.sh" && after_failed_join; }
  kubeadm reset --force
  for folder in "${folders[@]}"; do
    [[ -d $kept/${folder##*/} ]] && mkdir -p "$folder" && cp -a "$kept/${folder##*/}/." "$folder"
  done
  return 1
}

cw_step kubeadm
retry 5 join_cluster
