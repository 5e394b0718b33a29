format: 1
calls:
- request: GET /power/wdc/v1/datacenters/wdc06
  until: {/status: active}
- request: GET /resource/v2/resource_groups?account_id=c27f1dc0436e6ea2fe495afbfeee3409
  ids: {/resources/default/id: 2f9d1f7e88a7a2e47b21b0409039edc5}
- request: POST /resource/v2/resource_instances
  body: {name: cw-m7z8sj8eh4bc-dev-0xvmer9tn, target: wdc06, resource_group: 2f9d1f7e88a7a2e47b21b0409039edc5, resource_plan_id: f165dd34-3a40-423b-9d95-e90a23f724dd}
  ids: {/guid: ab03a1a4-b9bb-4710-81f3-51890b5c1bcd, /id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
- request: POST /vpc/us-east/v1/vpcs?generation=2
  body:
    address_prefix_management: manual
    name: cw-m7z8sj8eh4bc-dev-0xvmer9tn
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
  ids: {/id: r014-cd4d8c5d-0151-44a1-b1ea-3763966df7cb, /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::vpc:r014-cd4d8c5d-0151-44a1-b1ea-3763966df7cb'}
- request: GET /vpc/us-east/v1/vpcs/r014-cd4d8c5d-0151-44a1-b1ea-3763966df7cb?generation=2
  until: {/status: available}
- request: GET /resource/v2/resource_instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd
  until: {/state: active}
- request: GET /power/wdc/v1/workspaces/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd
  until: {/status: active}
- request: GET /power/wdc/v1/workspaces/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd
  until: {/status: active, /details/powerEdgeRouter/state: active}
- request: POST /tags/v3/tags/attach
  body:
    tag_names: ['clusterwright:recorded']
    resources:
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::vpc:r014-cd4d8c5d-0151-44a1-b1ea-3763966df7cb'}
    - {resource_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
- request: POST /vpc/us-east/v1/vpcs/r014-cd4d8c5d-0151-44a1-b1ea-3763966df7cb/address_prefixes?generation=2
  body:
    cidr: 10.240.0.0/24
    zone: {name: us-east-1}
    name: cw-m7z8sj8eh4bc-us-east-1-0xvmesv2v
- request: POST /vpc/us-east/v1/subnets?generation=2
  body:
    name: cw-m7z8sj8eh4bc-us-east-1-0xvmesv2v
    vpc: {id: r014-cd4d8c5d-0151-44a1-b1ea-3763966df7cb}
    zone: {name: us-east-1}
    ipv4_cidr_block: 10.240.0.0/24
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
  ids: {/id: r014-e8721eff-a802-477a-980a-3efaa9bb03d0, /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::subnet:r014-e8721eff-a802-477a-980a-3efaa9bb03d0'}
- request: POST /vpc/us-east/v1/security_groups?generation=2
  body:
    vpc: {id: r014-cd4d8c5d-0151-44a1-b1ea-3763966df7cb}
    name: cw-m7z8sj8eh4bc-internal-0xvmes5gx
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
    rules:
    - name: clusterwright-c51428628be5
      direction: inbound
      protocol: tcp
      port_min: 6443
      port_max: 6443
      remote: {cidr_block: 172.20.0.0/24}
    - name: clusterwright-3803a5ced246
      direction: outbound
      protocol: tcp
      port_min: 6443
      port_max: 6443
      remote: {cidr_block: 172.20.0.0/24}
  ids: {/id: r014-a74abe47-9a86-4587-88b9-1fb8b127e922, /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::security-group:r014-a74abe47-9a86-4587-88b9-1fb8b127e922'}
- request: POST /vpc/us-east/v1/vpcs/r014-cd4d8c5d-0151-44a1-b1ea-3763966df7cb/address_prefixes?generation=2
  body:
    cidr: 10.240.2.0/24
    zone: {name: us-east-3}
    name: cw-m7z8sj8eh4bc-us-east-3-0xvmesx5m
- request: POST /vpc/us-east/v1/subnets?generation=2
  body:
    name: cw-m7z8sj8eh4bc-us-east-3-0xvmesx5m
    vpc: {id: r014-cd4d8c5d-0151-44a1-b1ea-3763966df7cb}
    zone: {name: us-east-3}
    ipv4_cidr_block: 10.240.2.0/24
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
  ids: {/id: r014-65e3f6bb-8a60-47d3-855e-a913c792a152, /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::subnet:r014-65e3f6bb-8a60-47d3-855e-a913c792a152'}
- request: POST /power/wdc/v1/ssh-keys
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  body: {name: cw-m7z8sj8eh4bc-e6e2525e-0xvmesqnf, sshKey: ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAAAAQC7 ops@example.com, visibility: workspace}
  ids: {/id: 797f6877-6994-4e55-93e6-0285c985a7d7}
- request: GET /vpc/us-east/v1/subnets/r014-65e3f6bb-8a60-47d3-855e-a913c792a152?generation=2
  until: {/status: available}
- request: POST /vpc/us-east/v1/security_groups?generation=2
  body:
    vpc: {id: r014-cd4d8c5d-0151-44a1-b1ea-3763966df7cb}
    name: cw-m7z8sj8eh4bc-public-0xvmes5gx
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
    rules:
    - name: clusterwright-d3a58583d96f
      direction: inbound
      protocol: tcp
      port_min: 6443
      port_max: 6443
      remote: {cidr_block: 198.51.100.0/24}
    - name: clusterwright-3803a5ced246
      direction: outbound
      protocol: tcp
      port_min: 6443
      port_max: 6443
      remote: {cidr_block: 172.20.0.0/24}
  ids: {/id: r014-2b32a458-eb81-4040-aaf5-aaf9bc876f6f, /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::security-group:r014-2b32a458-eb81-4040-aaf5-aaf9bc876f6f'}
- request: POST /vpc/us-east/v1/vpcs/r014-cd4d8c5d-0151-44a1-b1ea-3763966df7cb/address_prefixes?generation=2
  body:
    cidr: 10.240.1.0/24
    zone: {name: us-east-2}
    name: cw-m7z8sj8eh4bc-us-east-2-0xvmesb01
- request: POST /vpc/us-east/v1/subnets?generation=2
  body:
    name: cw-m7z8sj8eh4bc-us-east-2-0xvmesb01
    vpc: {id: r014-cd4d8c5d-0151-44a1-b1ea-3763966df7cb}
    zone: {name: us-east-2}
    ipv4_cidr_block: 10.240.1.0/24
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
  ids: {/id: r014-3ab74b4c-e052-4f73-bc3e-dd37b183b733, /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::subnet:r014-3ab74b4c-e052-4f73-bc3e-dd37b183b733'}
- request: GET /vpc/us-east/v1/subnets/r014-e8721eff-a802-477a-980a-3efaa9bb03d0?generation=2
  until: {/status: available}
- request: GET /vpc/us-east/v1/subnets/r014-3ab74b4c-e052-4f73-bc3e-dd37b183b733?generation=2
  until: {/status: available}
- request: POST /tags/v3/tags/attach
  body:
    tag_names: ['clusterwright:recorded']
    resources:
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::security-group:r014-2b32a458-eb81-4040-aaf5-aaf9bc876f6f'}
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::security-group:r014-a74abe47-9a86-4587-88b9-1fb8b127e922'}
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::subnet:r014-3ab74b4c-e052-4f73-bc3e-dd37b183b733'}
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::subnet:r014-65e3f6bb-8a60-47d3-855e-a913c792a152'}
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::subnet:r014-e8721eff-a802-477a-980a-3efaa9bb03d0'}
- request: POST /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/services/dhcp
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  body: {name: cw-m7z8sj8eh4bc-dev-0xvmetsgg, cidr: 172.20.0.0/24, dnsServer: 9.9.9.9, snatEnabled: true}
  ids: {/id: 58342cf3-16ac-4d60-b90e-cc3f40fd66eb, /network/id: b04d3796-1349-4093-9e61-2c030ba40dae}
- request: POST /gateway/v1/transit_gateways
  body:
    location: us-east
    name: cw-m7z8sj8eh4bc-dev-0xvmetsvr
    global: false
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
  ids: {/id: 9b6522ac-60f3-4c86-9ca6-5045f102e0cd, /crn: 'crn:v1:bluemix:public:transit:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::gateway:9b6522ac-60f3-4c86-9ca6-5045f102e0cd'}
- request: POST /vpc/us-east/v1/load_balancers?generation=2
  body:
    is_public: true
    subnets:
    - {id: r014-3ab74b4c-e052-4f73-bc3e-dd37b183b733}
    - {id: r014-65e3f6bb-8a60-47d3-855e-a913c792a152}
    - {id: r014-e8721eff-a802-477a-980a-3efaa9bb03d0}
    listeners:
    - protocol: tcp
      port: 6443
      idle_connection_timeout: 7200
      default_pool: {name: api}
    name: cw-m7z8sj8eh4bc-public-0xvmet0wa
    pools:
    - name: api
      protocol: tcp
      algorithm: round_robin
      health_monitor: {type: https, url_path: /readyz, delay: 5, timeout: 2, max_retries: 2, port: 6443}
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
    security_groups:
    - {id: r014-2b32a458-eb81-4040-aaf5-aaf9bc876f6f}
  ids: {/hostname: af4b0199-us-east.lb.invalid, /id: r014-cd31ad6f-0bc6-4e86-a63f-e63eebcb016e, /pools/api/id: r014-08f6d9e3-b70a-41ed-96a3-05ee0709699e,
    /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::load-balancer:r014-cd31ad6f-0bc6-4e86-a63f-e63eebcb016e'}
- request: POST /vpc/us-east/v1/load_balancers?generation=2
  body:
    is_public: false
    subnets:
    - {id: r014-3ab74b4c-e052-4f73-bc3e-dd37b183b733}
    - {id: r014-65e3f6bb-8a60-47d3-855e-a913c792a152}
    - {id: r014-e8721eff-a802-477a-980a-3efaa9bb03d0}
    listeners:
    - protocol: tcp
      port: 6443
      idle_connection_timeout: 7200
      default_pool: {name: api}
    name: cw-m7z8sj8eh4bc-internal-0xvmetnj6
    pools:
    - name: api
      protocol: tcp
      algorithm: round_robin
      health_monitor: {type: https, url_path: /readyz, delay: 5, timeout: 2, max_retries: 2, port: 6443}
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
    security_groups:
    - {id: r014-a74abe47-9a86-4587-88b9-1fb8b127e922}
  ids: {/hostname: ea98f320-us-east.lb.invalid, /id: r014-4f2aeca8-b2b1-4ac0-8685-7817e802465a, /pools/api/id: r014-fa4be2e8-a5d5-4d1d-9923-d7b7f020f20d,
    /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::load-balancer:r014-4f2aeca8-b2b1-4ac0-8685-7817e802465a'}
- request: POST /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/cos-images
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  body: {imageName: cw-m7z8sj8eh4bc-a20a0f61-0xvmet0wh, bucketName: power-oss-bucket, region: us-south, imageFilename: node-1-34-7.ova.gz,
    bucketAccess: public}
  ids: {/id: d47dfa88-db1b-4a4d-b4c8-161017e6510e}
- request: GET /gateway/v1/transit_gateways/9b6522ac-60f3-4c86-9ca6-5045f102e0cd
  until: {/status: available}
- request: POST /gateway/v1/transit_gateways/9b6522ac-60f3-4c86-9ca6-5045f102e0cd/connections
  body: {network_type: vpc, name: cw-m7z8sj8eh4bc-vpc-0xvmev985, network_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::vpc:r014-cd4d8c5d-0151-44a1-b1ea-3763966df7cb'}
  ids: {/id: 43bf2d61-48b2-4d77-8c62-de84a830658b}
- request: POST /gateway/v1/transit_gateways/9b6522ac-60f3-4c86-9ca6-5045f102e0cd/connections
  body: {network_type: power_virtual_server, name: cw-m7z8sj8eh4bc-workspace-0xvmev5hm, network_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  ids: {/id: 0acd206a-529b-4b08-817a-2a912cfbba17}
- request: GET /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/services/dhcp/58342cf3-16ac-4d60-b90e-cc3f40fd66eb
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  until: {/status: ACTIVE}
- request: GET /gateway/v1/transit_gateways/9b6522ac-60f3-4c86-9ca6-5045f102e0cd/connections/43bf2d61-48b2-4d77-8c62-de84a830658b
  until: {/status: attached}
- request: GET /gateway/v1/transit_gateways/9b6522ac-60f3-4c86-9ca6-5045f102e0cd/connections/0acd206a-529b-4b08-817a-2a912cfbba17
  until: {/status: attached}
- request: GET /vpc/us-east/v1/load_balancers/r014-cd31ad6f-0bc6-4e86-a63f-e63eebcb016e?generation=2
  until: {/provisioning_status: active}
- request: GET /vpc/us-east/v1/load_balancers/r014-4f2aeca8-b2b1-4ac0-8685-7817e802465a?generation=2
  until: {/provisioning_status: active}
- request: GET /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/jobs/d47dfa88-db1b-4a4d-b4c8-161017e6510e
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  until: {/status/state: completed}
- request: GET /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/images
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  ids: {/images/cw-m7z8sj8eh4bc-a20a0f61-0xvmet0wh/imageID: 6488035f-2635-4ab8-8391-31bc9371b395, /images/cw-m7z8sj8eh4bc-a20a0f61-0xvmet0wh/crn: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd:image:6488035f-2635-4ab8-8391-31bc9371b395'}
- request: GET /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/images/6488035f-2635-4ab8-8391-31bc9371b395
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  until: {/state: active}
- request: GET /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/networks
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  ids: {/networks/DHCPSERVERcw-m7z8sj8eh4bc-dev-0xvmetsgg_Private/crn: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd:network:b04d3796-1349-4093-9e61-2c030ba40dae'}
- request: POST /tags/v3/tags/attach
  body:
    tag_names: ['clusterwright:recorded']
    resources:
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::load-balancer:r014-4f2aeca8-b2b1-4ac0-8685-7817e802465a'}
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::load-balancer:r014-cd31ad6f-0bc6-4e86-a63f-e63eebcb016e'}
    - {resource_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd:image:6488035f-2635-4ab8-8391-31bc9371b395'}
    - {resource_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd:network:b04d3796-1349-4093-9e61-2c030ba40dae'}
    - {resource_id: 'crn:v1:bluemix:public:transit:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::gateway:9b6522ac-60f3-4c86-9ca6-5045f102e0cd'}
- request: POST /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/pvm-instances
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  body:
    serverName: cw-m7z8sj8eh4bc-control-plane-0-0xvmey11a
    imageID: 6488035f-2635-4ab8-8391-31bc9371b395
    sysType: s1022
    processors: 0.5
    procType: shared
    memory: 8
    storageType: tier3
    keyPairName: cw-m7z8sj8eh4bc-e6e2525e-0xvmesqnf
    networks:
    - {networkID: b04d3796-1349-4093-9e61-2c030ba40dae}
    userData: I2Nsb3VkLWNvbmZpZwojIFRoZSBwYXlsb2FkIHdhcyBub3QgY2FwdHVyZWQuCg==
  ids: {/cw-m7z8sj8eh4bc-control-plane-0-0xvmey11a/networks/0/macAddress: 'fa:16:3e:49:f7:5c', /cw-m7z8sj8eh4bc-control-plane-0-0xvmey11a/pvmInstanceID: cc5ccdba-9625-4b34-abf9-a910790363dd,
    /cw-m7z8sj8eh4bc-control-plane-0-0xvmey11a/crn: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd:pvm-instance:cc5ccdba-9625-4b34-abf9-a910790363dd'}
- request: POST /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/pvm-instances
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  body:
    serverName: cw-m7z8sj8eh4bc-general-0-0xvmeym18
    imageID: 6488035f-2635-4ab8-8391-31bc9371b395
    sysType: s1022
    processors: 0.5
    procType: shared
    memory: 8
    storageType: tier3
    keyPairName: cw-m7z8sj8eh4bc-e6e2525e-0xvmesqnf
    networks:
    - {networkID: b04d3796-1349-4093-9e61-2c030ba40dae}
    userData: I2Nsb3VkLWNvbmZpZwojIFRoZSBwYXlsb2FkIHdhcyBub3QgY2FwdHVyZWQuCg==
  ids: {/cw-m7z8sj8eh4bc-general-0-0xvmeym18/networks/0/macAddress: 'fa:16:3e:82:b1:0d', /cw-m7z8sj8eh4bc-general-0-0xvmeym18/pvmInstanceID: 8976dfd7-2ba3-44b9-ae82-e99048f955b8,
    /cw-m7z8sj8eh4bc-general-0-0xvmeym18/crn: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd:pvm-instance:8976dfd7-2ba3-44b9-ae82-e99048f955b8'}
- request: POST /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/pvm-instances
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  body:
    serverName: cw-m7z8sj8eh4bc-general-1-0xvmeym18
    imageID: 6488035f-2635-4ab8-8391-31bc9371b395
    sysType: s1022
    processors: 0.5
    procType: shared
    memory: 8
    storageType: tier3
    keyPairName: cw-m7z8sj8eh4bc-e6e2525e-0xvmesqnf
    networks:
    - {networkID: b04d3796-1349-4093-9e61-2c030ba40dae}
    userData: I2Nsb3VkLWNvbmZpZwojIFRoZSBwYXlsb2FkIHdhcyBub3QgY2FwdHVyZWQuCg==
  ids: {/cw-m7z8sj8eh4bc-general-1-0xvmeym18/networks/0/macAddress: 'fa:16:3e:ea:c7:8c', /cw-m7z8sj8eh4bc-general-1-0xvmeym18/pvmInstanceID: 92ee1b34-c236-4c14-80f3-b2751124e65e,
    /cw-m7z8sj8eh4bc-general-1-0xvmeym18/crn: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd:pvm-instance:92ee1b34-c236-4c14-80f3-b2751124e65e'}
- request: GET /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/pvm-instances/cc5ccdba-9625-4b34-abf9-a910790363dd
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  until: {/status: ACTIVE}
- request: GET /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/pvm-instances/92ee1b34-c236-4c14-80f3-b2751124e65e
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  until: {/status: ACTIVE}
- request: GET /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/pvm-instances/8976dfd7-2ba3-44b9-ae82-e99048f955b8
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  until: {/status: ACTIVE}
- request: GET /power/wdc/pcloud/v1/cloud-instances/ab03a1a4-b9bb-4710-81f3-51890b5c1bcd/services/dhcp/58342cf3-16ac-4d60-b90e-cc3f40fd66eb
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd::'}
  until: {/status: ACTIVE}
  ids: {'/leases/fa:16:3e:49:f7:5c/instanceIP': 172.20.0.3, '/leases/fa:16:3e:82:b1:0d/instanceIP': 172.20.0.4, '/leases/fa:16:3e:ea:c7:8c/instanceIP': 172.20.0.5}
- request: PUT /vpc/us-east/v1/load_balancers/r014-4f2aeca8-b2b1-4ac0-8685-7817e802465a/pools/r014-fa4be2e8-a5d5-4d1d-9923-d7b7f020f20d/members?generation=2
  body:
    members:
    - port: 6443
      target: {address: 172.20.0.3}
- request: PUT /vpc/us-east/v1/load_balancers/r014-cd31ad6f-0bc6-4e86-a63f-e63eebcb016e/pools/r014-08f6d9e3-b70a-41ed-96a3-05ee0709699e/members?generation=2
  body:
    members:
    - port: 6443
      target: {address: 172.20.0.3}
- request: POST /tags/v3/tags/attach
  body:
    tag_names: ['clusterwright:recorded']
    resources:
    - {resource_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd:pvm-instance:8976dfd7-2ba3-44b9-ae82-e99048f955b8'}
    - {resource_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd:pvm-instance:92ee1b34-c236-4c14-80f3-b2751124e65e'}
    - {resource_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:ab03a1a4-b9bb-4710-81f3-51890b5c1bcd:pvm-instance:cc5ccdba-9625-4b34-abf9-a910790363dd'}
