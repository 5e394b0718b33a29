config:
  clusterwright:cluster:
    name: dev
    kubernetes:
      version: 1.36.8
      waitForReady: false  # so that it runs in the sandbox, whose machines do not boot
    aws:
      region: us-west-2
      zones: [us-west-2a, us-west-2b, us-west-2c]
      network:
        cidr: 10.0.0.0/16
        nat: single  # cheaper than the default, perZone, but one zone's outage then cuts off all three
    controlPlane:
      count: 3
      machine: {type: t3.large}
    pools:
      general:
        count: 2
        machine: {type: t3.large}
