config:
  clusterwright:cluster:
    api:
      allowedCidrs:
      - 198.51.100.0/24
      extraNames:
      - api.dev.example.com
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
      image:
        bucket: power-oss-bucket
        object: node-1-34-7.ova.gz
        region: us-south
      memoryGiB: 8
      processors: 0.5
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
    powervs:
      controllerApiKey:
        secret: controllerApiKey
      resourceGroup: default
      zone: wdc06
  fleet:controllerApiKey:
    secure: v1:J6QkCniEGWC3Pxpi:9i+MwqOI3KjCM2RuRazV9IHzf5XzmdyHywRvq2xozRv7gqCAsz4=
  fleet:registryToken:
    secure: v1:93GzNfnDxYTsvXH9:0AAezqMjJ/BZchkORJDqkigz171FkQ8RGvUuMMVU+VkOAHSB1ns=
encryptionsalt: v1:3GKbjmFvikA=:v1:qGGWNhyPbE7K6h+q:zv472p0QlKeQSK4AiIP2Gt5MXysILg==
