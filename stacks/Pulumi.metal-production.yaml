# A production cluster on hosts that are enrolled in Ironic. Encrypted Secrets, an audit log and Pod Security need no key.
# A line with no space after its # needs something of yours: fill it in, and remove the #.
config:
  clusterwright:cluster:
    name: rack7
    protect: true  # to destroy the cluster, first set this to false and run `pulumi up`
    kubernetes:
      version: 1.36.8
      #proxy: {https: "http://proxy.corp.example:3128", noProxy: [.corp.example]}
      encryption: {revision: 1}  # raise it to rotate the key for Secrets
      etcdArgs: {quota-backend-bytes: "8589934592"}
    api:
      # Point the name at the virtual IP.
      #dns: {name: api.rack7.example.com}
      vip: {address: 192.0.2.10}  # a free address, which one control plane at a time holds
    metal:
      network: {cidr: 192.0.2.0/24, gateway: 192.0.2.1, dns: [192.0.2.2]}
      # For hosts that are not enrolled yet, remove the # from each bmc line, and run
      # `pulumi config set --secret bmcPassword`.
      #bmc: {username: admin, password: {secret: bmcPassword}}
      # With a serial number, a roll is sure to write the same disk. 802.3ad needs LACP on the switch.
      hosts:
        r7-01:
          bootMac: "52:54:00:c1:00:01"
          #bmc: {address: "redfish-virtualmedia://198.51.100.11/redfish/v1/Systems/1"}
          #rootDevice: {serialNumber: S5A1}
          #bond: {macs: ["52:54:00:c1:00:01", "52:54:00:c1:01:01"], mode: 802.3ad}
          address: 192.0.2.11
        r7-02:
          bootMac: "52:54:00:c1:00:02"
          #bmc: {address: "redfish-virtualmedia://198.51.100.12/redfish/v1/Systems/1"}
          #rootDevice: {serialNumber: S5A2}
          #bond: {macs: ["52:54:00:c1:00:02", "52:54:00:c1:01:02"], mode: 802.3ad}
          address: 192.0.2.12
        r7-03:
          bootMac: "52:54:00:c1:00:03"
          #bmc: {address: "redfish-virtualmedia://198.51.100.13/redfish/v1/Systems/1"}
          #rootDevice: {serialNumber: S5A3}
          #bond: {macs: ["52:54:00:c1:00:03", "52:54:00:c1:01:03"], mode: 802.3ad}
          address: 192.0.2.13
        r7-04:
          bootMac: "52:54:00:c1:00:04"
          #bmc: {address: "redfish-virtualmedia://198.51.100.14/redfish/v1/Systems/1"}
          #rootDevice: {serialNumber: S5A4}
          #bond: {macs: ["52:54:00:c1:00:04", "52:54:00:c1:01:04"], mode: 802.3ad}
          address: 192.0.2.14
        r7-05:
          bootMac: "52:54:00:c1:00:05"
          #bmc: {address: "redfish-virtualmedia://198.51.100.15/redfish/v1/Systems/1"}
          #rootDevice: {serialNumber: S5A5}
          #bond: {macs: ["52:54:00:c1:00:05", "52:54:00:c1:01:05"], mode: 802.3ad}
          address: 192.0.2.15
    # Do not go live without this. Set each secret with `pulumi config set --secret NAME`.
    #backup:
      #bucket: s3://acme-backups/rack7
      #endpoint: https://s3.corp.example
      #accessKey: {secret: backupAccessKey}
      #secretKey: {secret: backupSecretKey}
      #passphrase: {secret: backupPassphrase}
    machineDefaults:
      image:
        url: https://images.example.com/node-1.36.8.raw
        checksum: "sha256:0000000000000000000000000000000000000000000000000000000000000000"
      kubelet:
        systemReserved: {cpu: 500m, memory: 2Gi}  # so that pods cannot starve the host
        kubeReserved: {cpu: 500m, memory: 2Gi}
        shutdownGracePeriod: 60s
        shutdownGracePeriodCriticalPods: 15s
    controlPlane:
      hosts: [r7-01, r7-02, r7-03]  # a roll rebuilds one at a time, so it takes three
    pools:
      general:
        hosts: [r7-04, r7-05]
        labels: {node-role.kubernetes.io/worker: "", topology.kubernetes.io/zone: rack7}
        kubelet: {maxPods: 220}
    addons:
      #metallb: {addresses: [192.0.2.200-192.0.2.220]}
      metrics-server: {}
