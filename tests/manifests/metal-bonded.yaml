kind: Cluster
apiVersion: cluster.x-k8s.io/v1beta2
metadata: {name: rack}
spec:
  infrastructureRef: {kind: Metal3Cluster, name: site}
  controlPlaneRef: {kind: KubeadmControlPlane, name: plane}
---
kind: KubeadmControlPlane
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
metadata: {name: plane}
spec:
  version: v1.34.3
  machineTemplate: {spec: {infrastructureRef: {kind: Metal3MachineTemplate, name: plane}}}
---
kind: Metal3Cluster
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
metadata: {name: site}
spec:
  controlPlaneEndpoint: {host: api.rack.example}
---
kind: Metal3MachineTemplate
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
metadata: {name: plane}
spec:
  template:
    spec:
      dataTemplate: {name: paired}
      image: {url: "https://images.example.com/node.img", diskFormat: raw, checksum: "${CHECKSUM}"}
---
kind: Metal3DataTemplate
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
metadata: {name: paired}
spec:
  networkData:
    links:
      ethernets:
        - {id: left, type: phy, macAddress: {fromHostInterface: eno1}}
        - {id: right, type: phy, macAddress: {fromAnnotation: {object: baremetalhost, annotation: second}}}
      bonds: [{id: pair, bondMode: 802.3ad, bondXmitHashPolicy: layer3+4, bondLinks: [left, right]}]
    networks: {ipv4DHCP: [{id: machines, link: pair}]}
---
kind: BareMetalHost
apiVersion: metal3.io/v1alpha1
metadata: {name: twin, annotations: {second: "52:54:00:00:01:0A"}}
spec:
  bootMACAddress: 52:54:00:00:00:0a
status:
  hardware: {nics: [{name: eno0, mac: "52:54:00:00:02:0a"}, {name: eno1, mac: "52:54:00:00:00:0a"}]}
