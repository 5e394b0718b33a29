# A protected cluster with an internal API, in a VPC that someone else runs. Put in your own ids.
config:
  clusterwright:cluster:
    name: prod
    protect: true
    kubernetes:
      version: 1.36.8
    api:
      internal: true
      allowedCidrs: [10.0.0.0/8]
      extraNames: [api.prod.example.com]
    aws:
      region: us-west-2
      zones: [us-west-2a, us-west-2b, us-west-2c]
      network:
        vpcId: vpc-0a1
        privateSubnetIds: [subnet-0a, subnet-0b, subnet-0c]
    machineDefaults:
      type: m6i.large
      rootDisk: {sizeGiB: 80}
    controlPlane:
      count: 3
    pools:
      general:
        count: 3
      batch:
        count: 1
        zones: [us-west-2a]
        machine: {type: c6i.2xlarge}
        labels: {workload: batch}
        taints: ["workload=batch:NoSchedule"]
