# The newer API versions, in a borrowed VPC, with as many of the fields that can be converted as fit together.
kind: Cluster
apiVersion: cluster.x-k8s.io/v1beta2
metadata: {name: mill}
spec:
  paused: false
  clusterNetwork: {apiServerPort: 443, serviceDomain: cluster.local, services: {cidrBlocks: [10.128.0.0/16]}}
  infrastructureRef: {kind: AWSCluster, name: site}
  controlPlaneRef: {kind: KubeadmControlPlane, name: plane}
---
kind: AWSCluster
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
metadata: {name: site}
spec:
  region: eu-west-1
  sshKeyName: fallback
  controlPlaneLoadBalancer: {scheme: internal, loadBalancerType: nlb}
  network:
    vpc: {id: vpc-0a}
    subnets:
      - {id: inner, resourceID: subnet-0a, availabilityZone: eu-west-1a, isPublic: false}
      - {id: subnet-0b, availabilityZone: eu-west-1a, isPublic: true}
      - {id: subnet-0c, availabilityZone: eu-west-1a}
---
kind: KubeadmControlPlane
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
metadata: {name: plane}
spec:
  version: v1.34.3
  rollout: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0}}}
  machineTemplate:
    spec:
      infrastructureRef: {kind: AWSMachineTemplate, name: plane}
      deletion: {nodeDrainTimeoutSeconds: 90}
  kubeadmConfigSpec:
    users: [{name: miller, sshAuthorizedKeys: [ssh-ed25519 AAAA miller]}]
    clusterConfiguration:
      controllerManager: {extraArgs: [{name: v, value: "2"}, {name: v, value: "3"}]}
    initConfiguration:
      nodeRegistration:
        criSocket: unix:///run/containerd/containerd.sock
        kubeletExtraArgs: [{name: max-pods, value: "50"}]
        taints: []
    joinConfiguration:
      controlPlane: {}
      nodeRegistration:
        kubeletExtraArgs: [{name: max-pods, value: "70"}]
        taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
    files:
      - {path: /etc/mill/token, append: false, owner: root, contentFrom: {secret: {name: mill, key: token}}, content: x}
    postKubeadmCommands: [date]
---
kind: AWSMachineTemplate
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
metadata: {name: plane}
spec:
  template:
    spec:
      instanceType: m6i.large
      ami: {id: ami-0a}
      iamInstanceProfile: mill
      additionalSecurityGroups: [{id: sg-0a}]
      rootVolume: {type: gp3, encrypted: true, encryptionKey: alias/mill}
---
kind: MachinePool
apiVersion: cluster.x-k8s.io/v1beta2
metadata: {name: grind}
spec:
  clusterName: mill
  failureDomains: [eu-west-1a]
  template:
    metadata: {labels: {node.cluster.x-k8s.io/stone: coarse, team: flour}}
    spec:
      clusterName: mill
      version: v1.34.3
      taints: [{key: dust, effect: NoExecute, propagation: OnInitialization}]
      infrastructureRef: {kind: AWSMachinePool, name: grind}
      bootstrap: {configRef: {kind: KubeadmConfig, name: grind}}
---
kind: AWSMachinePool
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
metadata: {name: grind}
spec:
  awsLaunchTemplate: {instanceType: c6i.large, sshKeyName: "", spotMarketOptions: {}, publicIP: null}
---
kind: KubeadmConfig
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
metadata: {name: grind}
spec:
  format: cloud-config
  joinConfiguration:
    nodeRegistration:
      kubeletExtraArgs: [{name: register-with-taints, value: "noise=high:NoSchedule"}]
