# yaml-language-server: $$schema=../stack.schema.json
$opening
  clusterwright:cluster:
    name: dev
    kubernetes:
      $kubernetes
    api:
      vip: {address: 192.0.2.10}
    metal:
      network: {cidr: 192.0.2.0/24, gateway: 192.0.2.1, dns: [192.0.2.2]}
      bmc:
        username: $username
        password: {secret: bmcPassword}
      hosts:
        host-01:
          bmc: {address: "$bmc1"}
          bootMac: "$mac1"
          address: 192.0.2.11
          rootDevice: {serialNumber: S5A1}
        host-02:
          bmc: {address: "$bmc2"}
          bootMac: "$mac2"
          address: 192.0.2.12
          rootDevice: {serialNumber: S5A2}
        host-03:
          bmc: {address: "$bmc3"}
          bootMac: "$mac3"
          address: 192.0.2.13
          rootDevice: {serialNumber: S5A3}
    machineDefaults:
      image:
        url: $url
        checksum: "$checksum"
    controlPlane:
      hosts: [host-01]
    pools:
      general:
        hosts: [host-02, host-03]$backup
