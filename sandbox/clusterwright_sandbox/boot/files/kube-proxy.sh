#!/bin/sh
# Only the host can resize the conntrack table, and kube-proxy exits if it tries and fails. With 0 it does not try.
sed 's/maxPerCore: .*/maxPerCore: 0/' /var/lib/kube-proxy/config.conf >/dev/shm/config.conf
exec "$PROGRAMS/kube-proxy" "$@" --config=/dev/shm/config.conf
