encryptionsalt: v1:hGcFxsyMUZQ=:v1:sPhvGACa6EnK0cO1:1Ny8nOnJkpxKxvUL7E4eeQ+2sR+q5A==
config:
  clusterwright:cluster:
    api:
      extraNames:
        - api.dev.example.com
      vip:
        address: 192.0.2.10
    controlPlane:
      files:
        - content: "Managed by the platform team. Grüße!\n"
          mode: '0444'
          path: /etc/motd
        - content:
            secret: registryToken
          path: /etc/registry-token
      hosts:
        - host-01
      kubeletArgs:
        max-pods: '50'
      preKubeadm:
        - sysctl -w vm.max_map_count=262144
      replace:
        host-01: 1
      revision: 1
    kubernetes:
      apiServerArgs:
        audit-log-maxage: '30'
        oidc-issuer-url: https://login.example.com/platform
      controllerManagerArgs:
        terminated-pod-gc-threshold: '100'
      manifests:
        - manifests/team.yaml
      podCidr: 10.244.0.0/16
      schedulerArgs:
        v: '2'
      version: 1.34.3
      waitForReady: false
    machineDefaults:
      image:
        checksum: sha256:dc058c9c71b0af699d46a4953ec5ae69acc3ff7afd062dff96a21b4a77a75851
        url: http://images.invalid/images/node.raw
      sshKeys:
        - ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAAAAQC7 ops@example.com
        - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA== ops@example.com
    metal:
      bmc:
        password:
          secret: bmcPassword
        username: admin
      hosts:
        host-01:
          address: 192.0.2.101
          bmc:
            address: redfish-virtualmedia+http://sandbox.invalid/redfish/v1/Systems/00000000-0000-4000-8000-000000000001
          bootMac: 52:54:00:c1:00:01
          rootDevice:
            deviceName: /dev/sda
        host-02:
          address: 192.0.2.102
          bmc:
            address: redfish-virtualmedia+http://sandbox.invalid/redfish/v1/Systems/00000000-0000-4000-8000-000000000002
          bootMac: 52:54:00:c1:00:02
          rootDevice:
            serialNumber: disk-0
        host-03:
          address: 192.0.2.103
          bmc:
            address: redfish-virtualmedia+http://sandbox.invalid/redfish/v1/Systems/00000000-0000-4000-8000-000000000003
          bootMac: 52:54:00:c1:00:03
      network:
        cidr: 192.0.2.0/24
        dns:
          - 192.0.2.2
        gateway: 192.0.2.1
    name: dev
    pools:
      general:
        files:
          - content: "Managed by the platform team. Grüße!\n"
            mode: '0444'
            path: /etc/motd
          - content:
              secret: registryToken
            path: /etc/registry-token
        hosts:
          - host-02
        kubeletArgs:
          max-pods: '200'
        labels:
          disk: ssd
          example.com/team: platform
          example.com/tier: batch
        postKubeadm:
          - touch /var/lib/joined
        preKubeadm:
          - update-ca-certificates
        replace:
          host-02: 3
        revision: 2
        rollout:
          drainTimeout: 300s
        taints:
          - dedicated=batch:NoSchedule
  fleet:bmcPassword:
    secure: v1:jy/Uy/0KwWHdq/N2:Zq8mpct7X0/n0rB8MkmTd+S6JVZgRab/TG/isgo4LHkws2n6
  fleet:registryToken:
    secure: v1:1445pWsakLS2JNUE:K9eLX4uOV6TWMF0xnT0JyiT5b3tQui6D8IHVk+lDgKAWQnum7Ak=
