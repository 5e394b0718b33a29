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

# On AWS, fetch_payload.py reads the file to tell the console in which step the boot has failed.
cw_step() {
  echo "$cw_action $1" >"$cw_boot/step"
  say "step $1"
}

# cw_name_command STATUS COMMAND. A command may hold a secret, so it is cut at the first word that could be one.
cw_name_command() {
  local word words shown='' IFS=' '
  [[ $1 != 0 && ${cw_theirs-} == "$BASH_SUBSHELL" ]] || return 0
  read -ra words <<<"$2"
  for word in "${words[@]}"; do
    if [[ ${shown,,} =~ pass|token|secret|key|auth|login|cred|\ -[aupw]$ ]] ||
      ! [[ $word =~ ^(-[a-zA-Z]{1,4}|(--)?[a-z_./][a-z_./-]*|[0-9]{1,3})$ || ! $shown && $word =~ ^[[:alnum:]_./-]+$ ]]; then
      shown+=' ...'
      break
    fi
    shown+=" $word"
  done
  say "the failing command is$shown"
}

# Names the command of the user's that ends this shell. A trap on EXIT would see only the `.` that has read their file.
# shellcheck disable=SC2317 # the user's commands call exit
cw_watch_theirs() {
  cw_theirs=$BASH_SUBSHELL
  set -E
  trap '[[ $- != *e* ]] || cw_name_command 1 "$BASH_COMMAND"' ERR
  exit() {
    set -- "${1-$?}"
    cw_name_command "$1" "exit $1"
    builtin exit "$1"
  }
  # After the user's `set -a`, each script that they run would inherit it.
  export -nf exit
}

# pod_logs POD [PATTERN] lists a static pod's logs, the newest first. The kubelet names each after its restart count.
# It makes the file before the process has started, so an empty one does not count.
pod_logs() {
  find /var/log/pods/kube-system_"$1"-* -name "${2-*}.log" -size +0 -exec ls -t {} + 2>/dev/null | grep .
}

end_of_log() { pod_logs "$1" | sed -n 1p | xargs -r tail -n 25 | cut -d' ' -f4- || :; }

is_running() { grep -qsx "${1:0:15}" /proc/[0-9]*/comm; }

# Succeeds if the pod has started five times, and has ended again. An API server may crash twice while etcd starts.
keeps_crashing() { pod_logs "$1" '[4-9]' >/dev/null && ! is_running "$1"; }

# The node turns Ready whatever postKubeadm does, so only this annotation makes `up` wait for those commands. Whoever may
# list nodes can read it, so it holds none of their output.
cw_annotate() {
  local node
  node=$(grep -m1 -oP '^  "name": "\K[^"]+' "$cw_boot/kubeadm.yaml")
  # A join can end just before the kubelet has registered the node.
  for _ in {1..20}; do
    timeout 20 kubectl --kubeconfig /etc/kubernetes/kubelet.conf annotate --overwrite node "$node" \
      "clusterwright/post-kubeadm$1" >/dev/null && return
    sleep 1
  done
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

if [[ -e $cw_boot/done ]]; then
  say "this machine has already run kubeadm"
  exit
fi

# Someone is running this again by hand. The console must not go on saying that the boot has failed.
[[ ! -e $cw_boot/step ]] || { say "step again" >/dev/console; } 2>/dev/null || :

cw_step preKubeadm
cw_watch_theirs
# Sourced, so that proxy variables that the user's commands export apply to the steps below.
. "$cw_boot/pre-kubeadm.sh"
cw_theirs='' cw_options=$-
unset -f exit
# The user's `set +e` holds for their postKubeadm too, but must not hide a failure of ours.
set -e
cw_step install
. "$cw_boot/install.sh"
prepare_machine "$cw_version" "$cw_packages" "$cw_mirrors"

. "$cw_boot/$cw_action.sh"
place_kube_vip admin.conf
[[ ! -s $cw_boot/post-kubeadm.sh ]] || cw_annotate "=running since $(date +%s)" || :
if [[ $cw_action == init ]]; then
  cw_step add-ons
  . "$cw_boot/add-ons.sh"
fi

[[ ! -e $cw_boot/renew.sh ]] || bash "$cw_boot/renew.sh" install
rm -rf "${cw_boot:?}"/{pki,kept,join.conf,restore}
touch "$cw_boot/done"
if [[ -s $cw_boot/post-kubeadm.sh ]]; then
  cw_step postKubeadm
  # In a subshell, so that neither `exit` nor a trap of the user's skips the annotation. `||` would turn off set -e.
  set +e
  (
    [[ $cw_options != *e* ]] || set -e
    cw_watch_theirs
    . "$cw_boot/post-kubeadm.sh"
    exit 0
  )
  cw_status=$?
  # 143 is from SIGTERM, as when a command has rebooted the machine.
  if ((cw_status && cw_status != 143)); then
    cw_annotate "=failed with status $cw_status"
    exit "$cw_status"
  fi
  cw_annotate -
fi
say "kubeadm $cw_action is done"
