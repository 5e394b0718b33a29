#!/bin/sh
# This CoreDNS predates the cache plugin's `disable` option, so drop that option from the Corefile.
grep -v '^ *disable ' /etc/coredns/Corefile >/dev/shm/Corefile
exec /usr/lib/sandbox/coredns/coredns -conf /dev/shm/Corefile
