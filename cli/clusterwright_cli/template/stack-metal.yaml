# yaml-language-server: $$schema=../stack.schema.json
config:
  clusterwright:cluster:
    name: dev
    kubernetes:
      $kubernetes
    api:
      vip: {address: 192.0.2.10}  # a free address on the hosts' network
    metal:
      # Ironic is at OS_ENDPOINT, and its login is OS_USERNAME and OS_PASSWORD.
      network: {cidr: 192.0.2.0/24, gateway: 192.0.2.1, dns: [192.0.2.2]}
      ramdiskNetwork: host  # Ironic's ramdisk gets each host's address. On a provisioning network, use dhcp
      cleaning: metadata  # every disk of a host is wiped when it enters or leaves the cluster
      bmc:
        username: admin
        password: {secret: bmcPassword}  # pulumi config set --secret bmcPassword
      hosts:
        host-01:
          bmc: {address: "redfish-virtualmedia://198.51.100.11/redfish/v1/Systems/1"}
          bootMac: "00:00:5e:00:53:01"
          address: 192.0.2.11
          rootDevice: {serialNumber: S5A1}  # the disk for the system, from `lsblk -o NAME,SERIAL`
        host-02:
          bmc: {address: "redfish-virtualmedia://198.51.100.12/redfish/v1/Systems/1"}
          bootMac: "00:00:5e:00:53:02"
          address: 192.0.2.12
          rootDevice: {serialNumber: S5A2}
    machineDefaults:
      image:  # a whole disk, with cloud-init
        url: https://images.example.com/node-${version_in_image}.raw
        checksum: "sha256:0000000000000000000000000000000000000000000000000000000000000000"
    controlPlane:
      hosts: [host-01]
    pools:
      general:
        hosts: [host-02]$addons$backup
