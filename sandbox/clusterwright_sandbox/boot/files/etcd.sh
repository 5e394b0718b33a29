#!/bin/bash
# kubeadm writes flags for etcd 3.6, but Debian has 3.5, so translate them to their older names.
set -- "${@/--feature-gates=InitialCorruptCheck=/--experimental-initial-corrupt-check=}"
exec /usr/bin/etcd "${@/--watch-progress-notify-interval/--experimental-watch-progress-notify-interval}"
