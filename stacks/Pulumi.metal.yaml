# Hosts that someone has already enrolled in Ironic, behind a balancer of your own.
# `clusterwright init --cloud metal` writes a stack that enrols its hosts itself.
config:
  clusterwright:cluster:
    name: rack7
    kubernetes:
      version: 1.36.8
      waitForReady: false  # machines in the sandbox do not boot
    api: {host: api.rack7.example.com}
    metal:
      network: {cidr: 192.0.2.0/24, gateway: 192.0.2.1, dns: [192.0.2.2], vlan: 20}
      hosts:
        r7-01: {bootMac: "52:54:00:c1:00:01", address: 192.0.2.11, rootDevice: {serialNumber: S5A1}}
        r7-02: {bootMac: "52:54:00:c1:00:02", address: 192.0.2.12, rootDevice: {wwn: "0x5000c500a1"}}
        r7-03: {bootMac: "52:54:00:c1:00:03"}  # a spare
    machineDefaults:
      image:
        url: https://images.example.com/node-1.36.8.raw
        checksum: "sha256:0000000000000000000000000000000000000000000000000000000000000000"
    controlPlane: {hosts: [r7-01]}
    pools:
      general: {hosts: [r7-02]}
