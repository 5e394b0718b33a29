# A production cluster on AWS. Encrypted Secrets, an audit log, Pod Security, hourly backups and a NAT gateway in each
# zone need no key. A line with no space after its # needs something of yours: fill it in, and remove the #.
config:
  clusterwright:cluster:
    name: prod
    protect: true  # to destroy the cluster, first set this to false and run `pulumi up`
    kubernetes:
      version: 1.36.8
      #proxy: {https: "http://proxy.corp.example:3128", noProxy: [.corp.example]}
      encryption: {revision: 1}  # raise it to rotate the key for Secrets
      etcdArgs: {quota-backend-bytes: "8589934592"}
      apiServerArgs:
        enable-admission-plugins: [NodeRestriction, DenyServiceExternalIPs]
    api:
      # With zoneId the cluster makes the record. Without it, point the name at the output network.apiHost.
      #dns: {name: api.prod.example.com, zoneId: Z0A1B2C3D4E5F}
      allowedCidrs: [203.0.113.0/24]  # your offices, and wherever Pulumi runs
    aws:
      region: us-west-2
      #accountId: "123456789012"
      zones: [us-west-2a, us-west-2b, us-west-2c]
      tags: {team: platform}
    # The default bucket goes with the cluster. With your own and a passphrase, backups outlive even the stack's state.
    #backup: {bucket: "s3://acme-backups/prod", passphrase: {secret: backupPassphrase}}
    machineDefaults:
      type: m6i.xlarge
      #policyArns: ["arn:aws:iam::aws:policy/CloudWatchAgentServerPolicy"]
      kubelet:
        systemReserved: {cpu: 100m, memory: 512Mi}  # so that pods cannot starve the machine
        kubeReserved: {cpu: 100m, memory: 512Mi}
        shutdownGracePeriod: 60s
        shutdownGracePeriodCriticalPods: 15s
      files:
        - {path: /etc/sysctl.d/90-site.conf, content: "fs.inotify.max_user_instances = 1024"}
      preKubeadm:
        - sysctl --load /etc/sysctl.d/90-site.conf
    controlPlane:
      count: 3  # one in each zone
      machine:
        rootDisk: {sizeGiB: 80, iops: 6000, throughput: 250}  # etcd waits for this disk on every write
    pools:
      general:
        count: 3
        labels: {node-role.kubernetes.io/worker: ""}  # labels and taints change in place
        machine:
          dataDisks: [{sizeGiB: 200, mount: /var/lib/containerd}]  # images cannot fill the root disk
      batch:
        count: 1
        labels: {node-role.kubernetes.io/batch: ""}
        taints: ["dedicated=batch:NoSchedule"]
        kubelet: {maxPods: 60}
    addons:
      metrics-server: {}
      ebs-csi: {}
