#!/bin/bash
# Runs on the machine, once: bootstrap.sh init|join VERSION REPOSITORIES [image-mirrors]
# shellcheck source=/dev/null
set -eo pipefail
# The user's commands run in this shell, so the cw_ prefix avoids clashes with their variables. They may also `set -u`.
readonly cw_action=$1 cw_version=$2 cw_packages=$3 cw_mirrors=$4
cw_boot=$(dirname "$0")
readonly cw_boot

say() { echo "clusterwright: $*"; }

retry() {
  local attempts=$1 attempt
  shift
  for ((attempt = 1; attempt <= attempts; attempt++)); do
    "$@" && return
    say "attempt $attempt of $attempts failed: $1"
    ((attempt == attempts)) || sleep 15
  done
  return 1
}

# kubeadm reset empties /etc/kubernetes/pki, so the keys are kept elsewhere until kubeadm has succeeded.
place_keys() {
  if [[ -d $cw_boot/pki ]]; then
    mkdir -p /etc/kubernetes/pki
    cp -Rp "$cw_boot/pki/." /etc/kubernetes/pki/
  fi
}

# place_kube_vip KUBECONFIG. Until init has finished, only super-admin.conf has any rights.
place_kube_vip() {
  if [[ -e $cw_boot/kube-vip.yaml ]]; then
    mkdir -p /etc/kubernetes/manifests
    sed "/\"path\":/s|/admin.conf|/$1|" "$cw_boot/kube-vip.yaml" >/etc/kubernetes/manifests/kube-vip.yaml
  fi
}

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

if [[ -e $cw_boot/done ]]; then
  say "this machine has already run kubeadm"
  exit
fi

# Sourced, so that proxy variables that the user's commands export apply to the steps below.
. "$cw_boot/pre-kubeadm.sh"
. "$cw_boot/install.sh"
prepare_machine "$cw_version" "$cw_packages" "$cw_mirrors"

if [[ $cw_action == init ]]; then
  place_keys
  cw_init=(--config "$cw_boot/kubeadm.yaml" --skip-token-print)
  [[ ! -d $cw_boot/restore ]] || . "$cw_boot/restore/restore.sh"
  place_kube_vip super-admin.conf
  kubeadm init "${cw_init[@]}"
  place_kube_vip admin.conf
  . "$cw_boot/add-ons.sh"
else
  retry 5 join_cluster
  place_kube_vip admin.conf
fi

[[ ! -e $cw_boot/renew.sh ]] || bash "$cw_boot/renew.sh" install
rm -rf "${cw_boot:?}"/{pki,kept,join.conf,restore}
touch "$cw_boot/done"
. "$cw_boot/post-kubeadm.sh"
say "kubeadm $cw_action is done"
