# A cluster on a network that someone else runs, with a virtual IP and no VPC, gateway or load balancer.
# Put in your own names, and reserve the address in the network first.
config:
  clusterwright:cluster:
    name: lab
    kubernetes:
      version: 1.35.9
    api:
      vip: {address: 172.30.0.250}
    powervs:
      zone: wdc06
      resourceGroup: default
      workspace: {name: shared}
      network: {name: machines}
    machineDefaults:
      image: {name: node-1-35-9}
      keyName: ops
    controlPlane:
      count: 1
    pools:
      general:
        count: 1
