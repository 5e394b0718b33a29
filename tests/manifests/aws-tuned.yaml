# A cluster with its own name for the API, mounts, a kubelet's patch, a proxy and a second disk.
kind: Cluster
apiVersion: cluster.x-k8s.io/v1beta2
metadata: {name: forge}
spec:
  controlPlaneEndpoint: {host: api.forge.example, port: 6443}
  infrastructureRef: {kind: AWSCluster, name: site}
  controlPlaneRef: {kind: KubeadmControlPlane, name: plane}
---
kind: AWSCluster
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
metadata: {name: site}
spec:
  region: eu-west-1
  controlPlaneEndpoint: {host: forge-1.elb.eu-west-1.amazonaws.com, port: 6443}
---
kind: KubeadmControlPlane
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
metadata: {name: plane}
spec:
  version: v1.34.3
  machineTemplate:
    metadata: {labels: {node-role.kubernetes.io/anvil: "", team: smiths}}
    spec: {infrastructureRef: {kind: AWSMachineTemplate, name: plane}}
  kubeadmConfigSpec:
    clusterConfiguration:
      apiServer:
        extraArgs: [{name: api-audiences, value: tongs}, {name: v, value: "2"}, {name: api-audiences, value: bellows}]
        extraVolumes: [{name: kms, hostPath: /run/kms, mountPath: /kms/, pathType: DirectoryOrCreate}]
      scheduler:
        extraVolumes: [{name: rules, hostPath: /etc/rules, mountPath: /etc/rules, readOnly: true, pathType: Directory}]
      etcd: {local: {extraArgs: [{name: snapshot-count, value: "5000"}, {name: data-dir, value: /srv/etcd}]}}
    joinConfiguration:
      patches: {directory: /etc/forge/patches}
      nodeRegistration: {kubeletExtraArgs: [{name: node-labels, value: heat=high}]}
    diskSetup:
      partitions: [{device: /dev/xvdb, layout: true}]
      filesystems: [{device: /dev/xvdb1, filesystem: xfs, label: images}]
    mounts: [[LABEL=images, /var/lib/containerd]]
    files:
      - path: /etc/forge/patches/kubeletconfiguration0+strategic.yaml
        permissions: "0644"
        content: "{kind: KubeletConfiguration, maxPods: 60, resolvConf: '', logging: {verbosity: 3}}"
      - path: /etc/systemd/system/containerd.service.d/proxy.conf
        content: |
          [Service]
          Environment="HTTP_PROXY=http://gate.example:3128" "HTTPS_PROXY=http://gate.example:3129"
          Environment=NO_PROXY=.forge.example,10.9.0.0/16
---
kind: AWSMachineTemplate
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
metadata: {name: plane}
spec:
  template:
    spec:
      instanceType: m6i.large
      instanceMetadataOptions: {httpPutResponseHopLimit: 2, httpTokens: required, httpEndpoint: enabled}
      rootVolume: {size: 50, type: gp3, iops: 4000, throughput: 250}
      nonRootVolumes: [{deviceName: /dev/sdb, size: 200, iops: 5000, encryptionKey: alias/forge}]
