# A production cluster on PowerVS. Encrypted Secrets, an audit log and Pod Security need no key.
# A line with no space after its # needs something of yours: fill it in, and remove the #.
config:
  clusterwright:cluster:
    name: prod
    protect: true  # to destroy the cluster, first set this to false and run `pulumi up`
    kubernetes:
      version: 1.35.9  # must match the kubeadm in the image
      #proxy: {https: "http://proxy.corp.example:3128", noProxy: [.corp.example]}
      encryption: {revision: 1}  # raise it to rotate the key for Secrets
      etcdArgs: {quota-backend-bytes: "8589934592"}
    api:
      # Point the name at the output network.apiHost, with a CNAME.
      #dns: {name: api.prod.example.com}
      allowedCidrs: [203.0.113.0/24]  # your offices, and wherever Pulumi runs
    powervs:
      zone: wdc06
      resourceGroup: default
      #accountId: "0123456789abcdef0123456789abcdef"
      # A service ID's key, with which Services get load balancers. Decide on it before the first `up`.
      #controllerApiKey: {secret: controllerApiKey}
      network:
        dhcp: {cidr: 172.20.0.0/24}
    # Do not go live without this. Set each secret with `pulumi config set --secret NAME`.
    #backup:
      #bucket: s3://acme-backups/prod
      #endpoint: https://s3.us-east.cloud-object-storage.appdomain.cloud
      #accessKey: {secret: backupAccessKey}
      #secretKey: {secret: backupSecretKey}
      #passphrase: {secret: backupPassphrase}
    machineDefaults:
      image:
        bucket: power-oss-bucket
        region: us-south
        object: capibm-powervs-centos-streams10-1-35-9-dhcp.ova.gz
      kubelet:
        systemReserved: {cpu: 100m, memory: 1Gi}  # so that pods cannot starve the machine
        kubeReserved: {cpu: 100m, memory: 1Gi}
    controlPlane:
      count: 3
      spread: true  # the default: each on a host of its own
      machine: {processors: 1, memoryGiB: 16, storageTier: tier1}  # etcd waits for its disk on every write
    pools:
      general:
        count: 3
        labels: {node-role.kubernetes.io/worker: ""}  # labels and taints change in place
        machine: {processors: 2, memoryGiB: 64}
    addons:
      metrics-server: {}
