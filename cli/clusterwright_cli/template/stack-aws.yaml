# yaml-language-server: $$schema=../stack.schema.json
config:
  clusterwright:cluster:
    name: dev
    kubernetes:
      $kubernetes
    aws:
      region: us-west-2
      zones: [us-west-2a, us-west-2b, us-west-2c]
      network:
        cidr: 10.0.0.0/16
    controlPlane:
      count: 3
      machine: {type: t3.large}
    pools:
      general:
        count: 2
        machine: {type: t3.large}$addons$backup
