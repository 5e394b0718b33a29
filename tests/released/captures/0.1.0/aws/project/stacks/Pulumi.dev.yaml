config:
  clusterwright:cluster:
    api:
      allowedCidrs:
      - 198.51.100.0/24
      extraNames:
      - api.dev.example.com
    aws:
      region: us-west-2
      tags:
        cost-centre: '4711'
        team: platform
      zones:
      - us-west-2a
      - us-west-2b
    controlPlane:
      count: 1
      files:
      - content: "Managed by the platform team. Gr\xFC\xDFe!\n"
        mode: '0444'
        path: /etc/motd
      - content:
          secret: registryToken
        path: /etc/registry-token
      kubeletArgs:
        max-pods: '50'
      machine:
        type: t3.large
      preKubeadm:
      - sysctl -w vm.max_map_count=262144
      replace:
        control-plane-0: 1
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
    machineDefaults:
      rootDisk:
        sizeGiB: 50
      sshKeys:
      - ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAAAAQC7 ops@example.com
      - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA== ops@example.com
    name: dev
    pools:
      general:
        count: 2
        files:
        - content: "Managed by the platform team. Gr\xFC\xDFe!\n"
          mode: '0444'
          path: /etc/motd
        - content:
            secret: registryToken
          path: /etc/registry-token
        kubeletArgs:
          max-pods: '200'
        labels:
          disk: ssd
          example.com/team: platform
          example.com/tier: batch
        machine:
          type: t3.large
        postKubeadm:
        - touch /var/lib/joined
        preKubeadm:
        - update-ca-certificates
        replace:
          general-1: 3
        revision: 2
        rollout:
          drainTimeout: 300s
        taints:
        - dedicated=batch:NoSchedule
  fleet:registryToken:
    secure: v1:OBoTTHmiT/5w8NlQ:O+h2lit9JmTK/YGtfGTuxSye9byvqwr8O9VzOqRXB219YRUiee0=
encryptionsalt: v1:9Vup/aNDJp4=:v1:TulVmoKS+9KMfOHt:vEjagivGwA0lsFh5SVHE7wUr1vdAhg==
