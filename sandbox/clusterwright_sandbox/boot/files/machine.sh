#!/bin/bash
# Sets up one machine's root file system, then execs its systemd. Usage: machine.sh FOLDER. The hypervisor runs this
# script in new namespaces of every kind except the user namespace.
# The environment has IMAGE, OVERLAY, HOSTS, PROGRAMS (NAME=FOLDER, one on each line) and CGROUPS (NAME TYPE OPTIONS).
set -euo pipefail
cd "$1"
echo started
exec >/dev/null
read -r _ # wait until the hypervisor has connected the network

mkdir changes work root
cp -a "$IMAGE/var/." var/
mount -t overlay overlay -o "lowerdir=$OVERLAY:$IMAGE,upperdir=changes,workdir=work" root
mount --bind var root/var # containerd's snapshots cannot be on an overlay
mount --bind "$HOSTS" root/etc/hosts
while IFS='=' read -r name folder; do
  mount --bind -o ro "$folder" "root/usr/lib/sandbox/$name"
done <<<"$PROGRAMS"
mount -t tmpfs -o mode=755 tmpfs root/run

mount -t tmpfs -o mode=755 tmpfs root/dev
for device in null:3 zero:5 full:7 random:8 urandom:9 kmsg:3 console:3; do
  mknod -m 666 "root/dev/${device%:*}" c 1 "${device#*:}"
done
mknod -m 666 root/dev/tty c 5 0
mkdir root/dev/pts
mount -t devpts -o newinstance,ptmxmode=666 devpts root/dev/pts
ln -s pts/ptmx root/dev/ptmx

mount -t sysfs -o ro sysfs root/sys
if [[ $CGROUPS == ". "* ]]; then
  mount -t cgroup2 cgroup2 root/sys/fs/cgroup
  legacy=()
else
  mount -t tmpfs -o mode=755 tmpfs root/sys/fs/cgroup
  while read -r name type options; do
    mkdir "root/sys/fs/cgroup/$name"
    mount -t "$type" -o "$options" "$type" "root/sys/fs/cgroup/$name"
  done <<<"$CGROUPS"
  legacy=(systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1)
fi

# Only the network sysctls belong to the machine, and the rest are read-only. kubelet requires certain values for some
# of the rest, so plain files with those values are mounted over them.
mount -t proc proc root/proc
mount --bind root/proc/sys root/proc/sys
mount --bind root/proc/sys/net root/proc/sys/net
mount -o remount,bind,ro root/proc/sys
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000 \
  "kernel/random/boot_id=$(cat /proc/sys/kernel/random/uuid)"; do
  file=$(mktemp -p .)
  echo "${setting#*=}" >"$file"
  chmod 644 "$file"
  mount --bind "$file" "root/proc/sys/${setting%=*}"
done
printf 'Filename Type Size Used Priority\n' >swaps
mount --bind swaps root/proc/swaps

mkdir root/.host
cd root
pivot_root . .host
umount --lazy /.host
mount --make-rshared /
exec env -i container=clusterwright /usr/lib/systemd/systemd "${legacy[@]}" </dev/null
