# The network and the API's endpoint, with no machines. Add controlPlane and pools when you need them.
config:
  clusterwright:cluster:
    name: staging
    kubernetes:
      version: 1.36.8
      cni: flannel
    api:
      allowedCidrs: [203.0.113.0/24]
    aws:
      region: us-west-2
      zones: [us-west-2a, us-west-2b]
      network:
        cidr: 10.1.0.0/16
        nat: perZone
      tags: {team: platform}
