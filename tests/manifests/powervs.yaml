kind: Cluster
apiVersion: cluster.x-k8s.io/v1beta2
metadata: {name: power, labels: {tier: front}}
spec:
  infrastructureRef: {kind: IBMPowerVSCluster, name: site}
  controlPlaneRef: {kind: KubeadmControlPlane, name: plane}
---
kind: KubeadmControlPlane
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
metadata: {name: plane}
spec:
  version: v1.34.3
  machineTemplate: {spec: {infrastructureRef: {kind: IBMPowerVSMachineTemplate, name: plane}}}
  kubeadmConfigSpec:
    clusterConfiguration: {scheduler: {extraArgs: [{name: v, value: "4"}]}}
