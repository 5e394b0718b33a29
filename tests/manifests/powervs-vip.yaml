---
kind: IBMPowerVSCluster
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
metadata: {name: site}
spec:
  topology: VirtualIP
  zone: wdc06
  controlPlaneEndpoint: {host: 192.0.2.20, port: 6443}
  workspace: {type: Reference, reference: {id: theirs}}
  network: {type: Reference, reference: {name: public}}
---
kind: IBMPowerVSMachineTemplate
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
metadata: {name: plane}
spec:
  template:
    spec:
      image: {type: Reference, reference: {name: node}}
      processorType: Dedicated
      systemType: e1080
      network: {name: public}
      workspace: {id: theirs}
