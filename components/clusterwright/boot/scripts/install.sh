# shellcheck shell=bash
# Sourced by bootstrap.sh: prepares a machine for kubeadm.

fail() {
  say "$@"
  exit 1
}

install_packages() {
  if command -v apt-get >/dev/null; then
    retry 10 apt-get -o DPkg::Lock::Timeout=300 --error-on=any update
    # Without confold, dpkg stops to ask about a file that the user has already written, such as /etc/default/kubelet.
    DEBIAN_FRONTEND=noninteractive retry 10 \
      apt-get -o DPkg::Lock::Timeout=300 -o DPkg::Options::=--force-confold install --yes "$@"
  elif command -v dnf >/dev/null; then
    retry 10 dnf install --assumeyes --setopt=disable_excludes=kubernetes "$@"
  else
    fail "this image lacks $1, and has neither apt nor dnf to install it with"
  fi
}

# add_rpm_repository NAME URL KEY [LINE]
add_rpm_repository() {
  printf '%s\n' "[$1]" "name=$1" "baseurl=$2" gpgcheck=1 "gpgkey=$3" "${@:4}" >"/etc/yum.repos.d/$1.repo"
}

install_containerd() {
  local docker=https://download.docker.com/linux/centos config=/etc/containerd/config.toml given=
  [[ ! -s $config ]] || given=yes # by the user's files or commands
  # RHEL and its relatives do not package containerd.
  if command -v dnf >/dev/null && [[ -z $(dnf --quiet repoquery --whatprovides containerd) ]]; then
    add_rpm_repository containerd "$docker/\$releasever/\$basearch/stable" "$docker/gpg"
  fi
  install_packages containerd
  mkdir -p /etc/containerd
  # Debian's build looks for CNI plugins in /usr/lib/cni, but they are installed in /opt/cni/bin.
  # 2.2 names two folders for registries' settings, and then reads neither.
  [[ $given ]] || containerd config default |
    sed -e 's/SystemdCgroup = false/SystemdCgroup = true/' -e 's|/usr/lib/cni|/opt/cni/bin|' \
      -e 's|:/etc/docker/certs.d||' >"$config"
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

# Ubuntu upgrades its packages every day, which would restart containerd on every node, outside any roll.
hold_packages() {
  local name
  for name in containerd{,.io} kube{adm,let,ctl}; do
    if dpkg --status "$name" &>/dev/null; then retry 10 apt-mark hold "$name"; fi
  done
}

use_image_mirrors() {
  local config=/etc/containerd/config.toml folder=/etc/containerd/certs.d more="(:[^'\"]*)?"
  [[ -e $config ]] || containerd config default >"$config"
  sed -i -E "s#^( *config_path = )(''|\"\")#\\1'$folder'#" "$config"
  # containerd 1 reads a list of folders. From 2.1 it takes the list for one name, and yet 2.2's default is a list.
  if ! [[ $(containerd --version) =~ \ v?1\. ]]; then
    sed -i -E "s#^( *config_path = .$folder)$more#\\1#" "$config"
    more=
  fi
  # Other plugins have a config_path too, but the kubelet's pulls use only that of the CRI's registry section.
  containerd config dump | sed -n '/cri.*registry]/,/\[/p' | grep -E "config_path = .${folder}${more}['\"]" ||
    fail "for image mirrors, $config must set the CRI's config_path to $folder"
  systemctl restart containerd
}

# modprobe also fails for a module that is built in, if the image has no index of modules.
has_modules() { modprobe --all overlay br_netfilter || [[ -d /proc/sys/net/bridge ]]; }

# The cloud images of RHEL 10 and its relatives lack the modules that kube-proxy and the CNIs need.
prepare_kernel() {
  local package=linux
  printf '%s\n' overlay br_netfilter >/etc/modules-load.d/kubernetes.conf
  if ! has_modules; then
    command -v apt-get >/dev/null || package=kernel
    package+=-modules-extra-$(uname -r)
    { install_packages "$package" && has_modules; } || fail "the kernel lacks br_netfilter; use an image with $package"
  fi
  printf '%s = 1\n' net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables >/etc/sysctl.d/80-kubernetes.conf
  sysctl --ignore --load /etc/sysctl.d/80-kubernetes.conf
}

# The kubelet refuses to start with swap, unless it is told otherwise. So swap must not come back at the next boot.
turn_swap_off() {
  if ! grep -A1 '"fail.swap.on"' /etc/clusterwright/kubeadm.yaml | grep -iE '"(f|false|0)"' >/dev/null &&
    ! grep -rqs 'failSwapOn": false' /etc/clusterwright/patches; then
    [[ ! -e /etc/fstab ]] || sed -i -E 's/^\s*[^#[:space:]]\S*\s+\S+\s+swap(\s|$)/#&/' /etc/fstab
    # Swap on zram, or on a partition that systemd finds by itself, is not in fstab.
    [[ -z $(swapon --show) ]] || systemctl mask swap.target
  fi
  swapoff --all
}

# Behind a closed firewall a node turns Ready, and its pods are cut off. We change nobody's firewall, and we cannot
# judge its rules. So we stop only if there is no sign that it has been opened, or will be, for Kubernetes.
check_firewall() {
  local zone rules=
  if systemctl is-active --quiet firewalld; then
    for zone in $({ firewall-cmd --get-default-zone && firewall-cmd --get-active-zones; } | grep -o '^\S*'); do
      rules+=$(firewall-cmd --zone="$zone" --list-all)
    done
  elif grep -qs ^ENABLED=yes /etc/ufw/ufw.conf; then
    rules=$(ufw status verbose)
  fi
  [[ -z $rules || $rules =~ 10250|6443|kube|k8s|ACCEPT|accept|[0-9][-:][0-9]+/tcp|allow\ \(in|Anywhere\ +ALLOW ]] ||
    grep -qE 'firewall|ufw' /etc/clusterwright/post-kubeadm.sh ||
    fail "firewalld or ufw shuts out the other nodes; in preKubeadm, open Kubernetes' ports (10250 and more) or stop it"
}

# A wrong clock rejects certificates, and on a control plane it makes certificates that others reject.
# A machine with no time service has nothing to wait for.
clock_is_set() {
  ! systemctl is-active --quiet chrony{,d} ntp{d,sec} systemd-timesyncd ||
    [[ $(timedatectl show -p NTPSynchronized) == *=yes ]]
}

# cloud-init cannot grow a root on a multipath disk. PowerVS images do that in their own runcmd, which ours replaces.
grow_root() {
  local root stack disk
  root=$(findmnt -nvo SOURCE /) && stack=$(lsblk -nrspo TYPE,NAME "$root" 2>/dev/null) || return 0
  [[ $stack =~ ^part\ [^[:space:]]+.mpath ]] || return 0
  # The paths come first, and then the map over them. Once one has grown the partition, the others have nothing to do.
  for disk in $(sed '1d;s/.* //' <<<"$stack" | tac); do
    partprobe "$disk" || :
    growpart "$disk" "${root##*[!0-9]}" || :
  done
  partprobe "$disk" || :
  xfs_growfs / || resize2fs "$root" || say "cannot grow the root file system"
}

# prepare_machine VERSION REPOSITORIES [image-mirrors]
prepare_machine() {
  local found
  check_firewall
  # A site may have no time server and still a good clock, so the boot goes on after three minutes.
  retry 13 clock_is_set || say "going on, although the clock is not synchronised: $(date -u)"
  grow_root
  prepare_kernel
  turn_swap_off

  command -v containerd >/dev/null || install_containerd
  [[ -z $3 ]] || use_image_mirrors
  [[ ! -e /etc/clusterwright/renew.sh ]] || command -v openssl >/dev/null || install_packages openssl
  command -v kubeadm >/dev/null || install_kubernetes "$1" "$2"
  hold_packages
  found=$(kubeadm version -o short)
  [[ $found == "v$1" ]] || fail "the image has kubeadm $found, but the spec asks for v$1"
  systemctl enable --now containerd
  systemctl enable kubelet
}
