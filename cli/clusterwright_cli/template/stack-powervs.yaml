# yaml-language-server: $$schema=../stack.schema.json
$opening
  clusterwright:cluster:
    name: dev
    kubernetes:
      $kubernetes
    powervs:
      zone: wdc06
      resourceGroup: default
      network:
        dhcp: {cidr: 172.20.0.0/24}
    machineDefaults:
      image:
        bucket: power-oss-bucket
        region: us-south
        object: capibm-powervs-centos-streams10-${version_in_image}-dhcp.ova.gz
    controlPlane:
      count: 3
      machine: {processors: 0.5, memoryGiB: 8}
    pools:
      general:
        count: 2
        machine: {processors: 1, memoryGiB: 32}$addons$backup
