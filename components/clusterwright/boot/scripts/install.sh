# shellcheck shell=bash
# Sourced by bootstrap.sh: prepares a machine for kubeadm.

install_packages() {
  if command -v apt-get >/dev/null; then
    retry 10 apt-get -o DPkg::Lock::Timeout=300 --error-on=any update
    DEBIAN_FRONTEND=noninteractive retry 10 apt-get -o DPkg::Lock::Timeout=300 install --yes "$@"
  elif command -v dnf >/dev/null; then
    retry 10 dnf install --assumeyes --setopt=disable_excludes=kubernetes "$@"
  else
    say "this image lacks $1, and has neither apt nor dnf to install it with"
    return 1
  fi
}

# add_rpm_repository NAME URL KEY [LINE]
add_rpm_repository() {
  printf '%s\n' "[$1]" "name=$1" "baseurl=$2" gpgcheck=1 "gpgkey=$3" "${@:4}" >"/etc/yum.repos.d/$1.repo"
}

install_containerd() {
  local docker=https://download.docker.com/linux/centos
  # RHEL and its relatives do not package containerd.
  if command -v dnf >/dev/null && [[ -z $(dnf --quiet repoquery --whatprovides containerd) ]]; then
    add_rpm_repository containerd "$docker/\$releasever/\$basearch/stable" "$docker/gpg"
  fi
  install_packages containerd
  mkdir -p /etc/containerd
  # Debian's build looks for CNI plugins in /usr/lib/cni, but they are installed in /opt/cni/bin.
  containerd config default |
    sed -e 's/SystemdCgroup = false/SystemdCgroup = true/' -e 's|/usr/lib/cni|/opt/cni/bin|' \
      >/etc/containerd/config.toml
  systemctl restart containerd
}

# fetch_key VERSION REPOSITORIES PATH FILE
# One key signs every minor version. When its expiry is extended, retired minors keep the expired copy,
# so take the newest minor's copy.
fetch_key() {
  local own=${1%.*} minor copy pattern=$'\n....([A-Za-z0-9+/]{56})'
  mkdir -p "${4%/*}"
  retry 10 curl -fsSL --max-time 60 --output "$4" "$2/core:/stable:/v$own/$3" || return
  # All copies of a key begin with the same bytes. Comparing them rules out an error page or a different key.
  [[ $(<"$4") =~ $pattern ]] || return 0
  for ((minor = ${own#1.} + 12; minor > ${own#1.}; minor--)); do
    copy=$(curl -fsL --max-time 10 --retry 1 "$2/core:/stable:/v1.$minor/$3") || continue
    [[ $copy == *"${BASH_REMATCH[1]}"* ]] || continue
    say "using the signing key that v1.$minor offers"
    echo "$copy" >"$4"
    break
  done
}

# install_kubernetes VERSION REPOSITORIES
install_kubernetes() {
  local repository=$2/core:/stable:/v${1%.*} key=/etc/apt/keyrings/kubernetes.asc
  if command -v apt-get >/dev/null; then
    fetch_key "$1" "$2" deb/Release.key "$key"
    echo "deb [signed-by=$key] $repository/deb/ /" >/etc/apt/sources.list.d/kubernetes.list
    install_packages {kubeadm,kubelet,kubectl}"=$1-*"
    apt-mark hold kubeadm kubelet kubectl
  else
    if command -v dnf >/dev/null; then
      local path=rpm/repodata/repomd.xml.key
      key=file:///etc/pki/rpm-gpg/kubernetes.asc
      # If curl fails, let dnf fetch the key: it may have a proxy that curl lacks.
      fetch_key "$1" "$2" "$path" "${key#file://}" || key=$repository/$path
      add_rpm_repository kubernetes "$repository/rpm/" "$key" "exclude=kubeadm kubelet kubectl"
    fi
    install_packages {kubeadm,kubelet,kubectl}"-$1"
  fi
}

use_image_mirrors() {
  local config=/etc/containerd/config.toml folder=/etc/containerd/certs.d
  [[ -e $config ]] || containerd config default >"$config"
  sed -i -E "s#^( *config_path = )(''|\"\")#\\1'$folder'#" "$config"
  grep -q "$folder" "$config" || { say "for image mirrors, $config must set config_path to $folder"; return 1; }
  systemctl restart containerd
}

# prepare_machine VERSION REPOSITORIES [image-mirrors]
prepare_machine() {
  local found
  printf '%s\n' overlay br_netfilter >/etc/modules-load.d/kubernetes.conf
  modprobe --all overlay br_netfilter || say "going on, as these modules may be built in"
  printf '%s = 1\n' net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables >/etc/sysctl.d/80-kubernetes.conf
  sysctl --ignore --load /etc/sysctl.d/80-kubernetes.conf
  swapoff --all

  command -v containerd >/dev/null || install_containerd
  [[ -z $3 ]] || use_image_mirrors
  command -v kubeadm >/dev/null || install_kubernetes "$1" "$2"
  found=$(kubeadm version -o short)
  [[ $found == "v$1" ]] || { say "the image has kubeadm $found, but the spec asks for v$1"; return 1; }
  systemctl enable --now containerd
  systemctl enable kubelet
}
