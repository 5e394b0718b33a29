format: 1
calls:
- request: GET /power/wdc/v1/datacenters/wdc06
  until: {/status: active}
- request: GET /resource/v2/resource_groups?account_id=c27f1dc0436e6ea2fe495afbfeee3409
  ids: {/resources/default/id: 2f9d1f7e88a7a2e47b21b0409039edc5}
- request: POST /vpc/us-east/v1/vpcs?generation=2
  body:
    address_prefix_management: manual
    name: cw-1ajv8e1drhh6-dev-0xvkg99tn
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
  ids: {/id: r014-7511957a-47bc-4728-a488-e076082de3c1, /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::vpc:r014-7511957a-47bc-4728-a488-e076082de3c1'}
- request: POST /resource/v2/resource_instances
  body: {name: cw-1ajv8e1drhh6-dev-0xvkg99tn, target: wdc06, resource_group: 2f9d1f7e88a7a2e47b21b0409039edc5, resource_plan_id: f165dd34-3a40-423b-9d95-e90a23f724dd}
  ids: {/guid: 35aafc36-ca4e-4fef-8a1e-2a148736026e, /id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
- request: GET /vpc/us-east/v1/vpcs/r014-7511957a-47bc-4728-a488-e076082de3c1?generation=2
  until: {/status: available}
- request: GET /resource/v2/resource_instances/35aafc36-ca4e-4fef-8a1e-2a148736026e
  until: {/state: active}
- request: GET /power/wdc/v1/workspaces/35aafc36-ca4e-4fef-8a1e-2a148736026e
  until: {/status: active}
- request: GET /power/wdc/v1/workspaces/35aafc36-ca4e-4fef-8a1e-2a148736026e
  until: {/status: active, /details/powerEdgeRouter/state: active}
- request: POST /tags/v3/tags/attach
  body:
    tag_names: ['clusterwright:recorded']
    resources:
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::vpc:r014-7511957a-47bc-4728-a488-e076082de3c1'}
    - {resource_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
- request: POST /vpc/us-east/v1/vpcs/r014-7511957a-47bc-4728-a488-e076082de3c1/address_prefixes?generation=2
  body:
    cidr: 10.240.1.0/24
    zone: {name: us-east-2}
    name: cw-1ajv8e1drhh6-us-east-2-0xvkgaj2x
- request: POST /vpc/us-east/v1/security_groups?generation=2
  body:
    vpc: {id: r014-7511957a-47bc-4728-a488-e076082de3c1}
    name: cw-1ajv8e1drhh6-internal-0xvkgasfd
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
  ids: {/id: r014-55364ad3-60e8-443b-9667-87d103d7085b, /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::security-group:r014-55364ad3-60e8-443b-9667-87d103d7085b'}
- request: POST /vpc/us-east/v1/subnets?generation=2
  body:
    name: cw-1ajv8e1drhh6-us-east-2-0xvkgaj2x
    vpc: {id: r014-7511957a-47bc-4728-a488-e076082de3c1}
    zone: {name: us-east-2}
    ipv4_cidr_block: 10.240.1.0/24
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
  ids: {/id: r014-d63c6880-c32d-4e6e-a498-3c93c76e8e71, /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::subnet:r014-d63c6880-c32d-4e6e-a498-3c93c76e8e71'}
- request: POST /vpc/us-east/v1/vpcs/r014-7511957a-47bc-4728-a488-e076082de3c1/address_prefixes?generation=2
  body:
    cidr: 10.240.2.0/24
    zone: {name: us-east-3}
    name: cw-1ajv8e1drhh6-us-east-3-0xvkgahba
- request: POST /vpc/us-east/v1/security_groups?generation=2
  body:
    vpc: {id: r014-7511957a-47bc-4728-a488-e076082de3c1}
    name: cw-1ajv8e1drhh6-public-0xvkgasfd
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
  ids: {/id: r014-fa340e2f-44d4-4bda-a6c8-4fbe6d80b7e1, /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::security-group:r014-fa340e2f-44d4-4bda-a6c8-4fbe6d80b7e1'}
- request: POST /vpc/us-east/v1/subnets?generation=2
  body:
    name: cw-1ajv8e1drhh6-us-east-3-0xvkgahba
    vpc: {id: r014-7511957a-47bc-4728-a488-e076082de3c1}
    zone: {name: us-east-3}
    ipv4_cidr_block: 10.240.2.0/24
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
  ids: {/id: r014-c012e8aa-7a73-4f97-8235-1507d843924b, /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::subnet:r014-c012e8aa-7a73-4f97-8235-1507d843924b'}
- request: POST /power/wdc/v1/ssh-keys
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  body: {name: cw-1ajv8e1drhh6-e6e2525e-0xvkgaqnf, sshKey: ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAAAAQC7 ops@example.com, visibility: workspace}
  ids: {/id: d15a2849-5d31-4735-949d-23461ac8de80}
- request: POST /vpc/us-east/v1/vpcs/r014-7511957a-47bc-4728-a488-e076082de3c1/address_prefixes?generation=2
  body:
    cidr: 10.240.0.0/24
    zone: {name: us-east-1}
    name: cw-1ajv8e1drhh6-us-east-1-0xvkgar4d
- request: GET /vpc/us-east/v1/subnets/r014-c012e8aa-7a73-4f97-8235-1507d843924b?generation=2
  until: {/status: available}
- request: POST /vpc/us-east/v1/subnets?generation=2
  body:
    name: cw-1ajv8e1drhh6-us-east-1-0xvkgar4d
    vpc: {id: r014-7511957a-47bc-4728-a488-e076082de3c1}
    zone: {name: us-east-1}
    ipv4_cidr_block: 10.240.0.0/24
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
  ids: {/id: r014-50632128-c441-436f-8788-181d235d2c27, /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::subnet:r014-50632128-c441-436f-8788-181d235d2c27'}
- request: GET /vpc/us-east/v1/subnets/r014-d63c6880-c32d-4e6e-a498-3c93c76e8e71?generation=2
  until: {/status: available}
- request: GET /vpc/us-east/v1/subnets/r014-50632128-c441-436f-8788-181d235d2c27?generation=2
  until: {/status: available}
- request: POST /tags/v3/tags/attach
  body:
    tag_names: ['clusterwright:recorded']
    resources:
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::security-group:r014-55364ad3-60e8-443b-9667-87d103d7085b'}
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::security-group:r014-fa340e2f-44d4-4bda-a6c8-4fbe6d80b7e1'}
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::subnet:r014-50632128-c441-436f-8788-181d235d2c27'}
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::subnet:r014-c012e8aa-7a73-4f97-8235-1507d843924b'}
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::subnet:r014-d63c6880-c32d-4e6e-a498-3c93c76e8e71'}
- request: POST /gateway/v1/transit_gateways
  body:
    location: us-east
    name: cw-1ajv8e1drhh6-dev-0xvkgbsvr
    global: false
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
  ids: {/id: 0dca7f3c-ea9b-4ee6-8f7a-b66323912de7, /crn: 'crn:v1:bluemix:public:transit:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::gateway:0dca7f3c-ea9b-4ee6-8f7a-b66323912de7'}
- request: POST /vpc/us-east/v1/load_balancers?generation=2
  body:
    is_public: false
    subnets:
    - {id: r014-50632128-c441-436f-8788-181d235d2c27}
    - {id: r014-c012e8aa-7a73-4f97-8235-1507d843924b}
    - {id: r014-d63c6880-c32d-4e6e-a498-3c93c76e8e71}
    listeners:
    - protocol: tcp
      port: 6443
      idle_connection_timeout: 7200
      default_pool: {name: api}
    name: cw-1ajv8e1drhh6-internal-0xvkgb0f2
    pools:
    - name: api
      protocol: tcp
      algorithm: round_robin
      health_monitor: {type: https, url_path: /readyz, delay: 5, timeout: 2, max_retries: 2, port: 6443}
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
    security_groups:
    - {id: r014-55364ad3-60e8-443b-9667-87d103d7085b}
  ids: {/hostname: a0a95d06-us-east.lb.invalid, /id: r014-d570c1b5-18fa-4434-8bc6-6b880d6044f6, /pools/api/id: r014-d4dbd031-4d91-48ea-9a4b-8d1153766fe4,
    /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::load-balancer:r014-d570c1b5-18fa-4434-8bc6-6b880d6044f6'}
- request: POST /vpc/us-east/v1/load_balancers?generation=2
  body:
    is_public: true
    subnets:
    - {id: r014-50632128-c441-436f-8788-181d235d2c27}
    - {id: r014-c012e8aa-7a73-4f97-8235-1507d843924b}
    - {id: r014-d63c6880-c32d-4e6e-a498-3c93c76e8e71}
    listeners:
    - protocol: tcp
      port: 6443
      idle_connection_timeout: 7200
      default_pool: {name: api}
    name: cw-1ajv8e1drhh6-public-0xvkgbdpv
    pools:
    - name: api
      protocol: tcp
      algorithm: round_robin
      health_monitor: {type: https, url_path: /readyz, delay: 5, timeout: 2, max_retries: 2, port: 6443}
    resource_group: {id: 2f9d1f7e88a7a2e47b21b0409039edc5}
    security_groups:
    - {id: r014-fa340e2f-44d4-4bda-a6c8-4fbe6d80b7e1}
  ids: {/hostname: e24bb0b1-us-east.lb.invalid, /id: r014-2ac41b11-ddd6-482d-bbaa-8c976464fef1, /pools/api/id: r014-56a2d1ab-fc17-43d8-9d20-deec94a9567d,
    /crn: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::load-balancer:r014-2ac41b11-ddd6-482d-bbaa-8c976464fef1'}
- request: POST /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/services/dhcp
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  body: {name: cw-1ajv8e1drhh6-dev-0xvkgbsgg, cidr: 172.20.0.0/24, dnsServer: 9.9.9.9, snatEnabled: true}
  ids: {/id: 62fd0143-d8e2-49da-a12e-0025309206f3, /network/id: 66c77f46-8407-48f3-bc87-14f5a4bfa308}
- request: POST /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/cos-images
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  body: {imageName: cw-1ajv8e1drhh6-a20a0f61-0xvkgb0wh, bucketName: power-oss-bucket, region: us-south, imageFilename: node-1-34-7.ova.gz,
    bucketAccess: public}
  ids: {/id: 6d87335e-536a-4d6f-bff8-4b973d57ebb6}
- request: GET /gateway/v1/transit_gateways/0dca7f3c-ea9b-4ee6-8f7a-b66323912de7
  until: {/status: available}
- request: POST /gateway/v1/transit_gateways/0dca7f3c-ea9b-4ee6-8f7a-b66323912de7/connections
  body: {network_type: power_virtual_server, name: cw-1ajv8e1drhh6-workspace-0xvkgbqe4, network_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  ids: {/id: a6a39043-360a-49fd-ae04-1e9ca139b1ad}
- request: POST /gateway/v1/transit_gateways/0dca7f3c-ea9b-4ee6-8f7a-b66323912de7/connections
  body: {network_type: vpc, name: cw-1ajv8e1drhh6-vpc-0xvkgbr1q, network_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::vpc:r014-7511957a-47bc-4728-a488-e076082de3c1'}
  ids: {/id: 52ec30ce-1257-49f9-a7f2-dd76dbef64bb}
- request: GET /gateway/v1/transit_gateways/0dca7f3c-ea9b-4ee6-8f7a-b66323912de7/connections/a6a39043-360a-49fd-ae04-1e9ca139b1ad
  until: {/status: attached}
- request: GET /gateway/v1/transit_gateways/0dca7f3c-ea9b-4ee6-8f7a-b66323912de7/connections/52ec30ce-1257-49f9-a7f2-dd76dbef64bb
  until: {/status: attached}
- request: GET /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/services/dhcp/62fd0143-d8e2-49da-a12e-0025309206f3
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  until: {/status: ACTIVE}
- request: GET /vpc/us-east/v1/load_balancers/r014-2ac41b11-ddd6-482d-bbaa-8c976464fef1?generation=2
  until: {/provisioning_status: active}
- request: GET /vpc/us-east/v1/load_balancers/r014-d570c1b5-18fa-4434-8bc6-6b880d6044f6?generation=2
  until: {/provisioning_status: active}
- request: GET /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/jobs/6d87335e-536a-4d6f-bff8-4b973d57ebb6
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  until: {/status/state: completed}
- request: GET /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/images
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  ids: {/images/cw-1ajv8e1drhh6-a20a0f61-0xvkgb0wh/imageID: 348b2737-f654-4fdc-8ce4-b16122c06e7f, /images/cw-1ajv8e1drhh6-a20a0f61-0xvkgb0wh/crn: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e:image:348b2737-f654-4fdc-8ce4-b16122c06e7f'}
- request: GET /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/images/348b2737-f654-4fdc-8ce4-b16122c06e7f
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  until: {/state: active}
- request: GET /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/networks
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  ids: {/networks/DHCPSERVERcw-1ajv8e1drhh6-dev-0xvkgbsgg_Private/crn: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e:network:66c77f46-8407-48f3-bc87-14f5a4bfa308'}
- request: POST /tags/v3/tags/attach
  body:
    tag_names: ['clusterwright:recorded']
    resources:
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::load-balancer:r014-2ac41b11-ddd6-482d-bbaa-8c976464fef1'}
    - {resource_id: 'crn:v1:bluemix:public:is:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::load-balancer:r014-d570c1b5-18fa-4434-8bc6-6b880d6044f6'}
    - {resource_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e:image:348b2737-f654-4fdc-8ce4-b16122c06e7f'}
    - {resource_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e:network:66c77f46-8407-48f3-bc87-14f5a4bfa308'}
    - {resource_id: 'crn:v1:bluemix:public:transit:us-east:a/c27f1dc0436e6ea2fe495afbfeee3409::gateway:0dca7f3c-ea9b-4ee6-8f7a-b66323912de7'}
- request: POST /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/pvm-instances
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  body:
    serverName: cw-1ajv8e1drhh6-control-plane-0-0xvkgdsc3
    imageID: 348b2737-f654-4fdc-8ce4-b16122c06e7f
    sysType: s1022
    processors: 0.5
    procType: shared
    memory: 8
    storageType: tier3
    keyPairName: cw-1ajv8e1drhh6-e6e2525e-0xvkgaqnf
    networks:
    - {networkID: 66c77f46-8407-48f3-bc87-14f5a4bfa308}
    userData: I2Nsb3VkLWNvbmZpZwojIFRoZSBwYXlsb2FkIHdhcyBub3QgY2FwdHVyZWQuCg==
  ids: {/cw-1ajv8e1drhh6-control-plane-0-0xvkgdsc3/networks/0/macAddress: 'fa:16:3e:e1:90:01', /cw-1ajv8e1drhh6-control-plane-0-0xvkgdsc3/pvmInstanceID: f92c1e48-e48f-4a7d-a76f-511218ca0e3e,
    /cw-1ajv8e1drhh6-control-plane-0-0xvkgdsc3/crn: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e:pvm-instance:f92c1e48-e48f-4a7d-a76f-511218ca0e3e'}
- request: POST /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/pvm-instances
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  body:
    serverName: cw-1ajv8e1drhh6-general-1-0xvkgd1nr
    imageID: 348b2737-f654-4fdc-8ce4-b16122c06e7f
    sysType: s1022
    processors: 0.5
    procType: shared
    memory: 8
    storageType: tier3
    keyPairName: cw-1ajv8e1drhh6-e6e2525e-0xvkgaqnf
    networks:
    - {networkID: 66c77f46-8407-48f3-bc87-14f5a4bfa308}
    userData: I2Nsb3VkLWNvbmZpZwojIFRoZSBwYXlsb2FkIHdhcyBub3QgY2FwdHVyZWQuCg==
  ids: {/cw-1ajv8e1drhh6-general-1-0xvkgd1nr/networks/0/macAddress: 'fa:16:3e:f5:24:c9', /cw-1ajv8e1drhh6-general-1-0xvkgd1nr/pvmInstanceID: 6407ac50-1f0c-455a-b281-19ac4cabc8fb,
    /cw-1ajv8e1drhh6-general-1-0xvkgd1nr/crn: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e:pvm-instance:6407ac50-1f0c-455a-b281-19ac4cabc8fb'}
- request: POST /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/pvm-instances
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  body:
    serverName: cw-1ajv8e1drhh6-general-0-0xvkgd1nr
    imageID: 348b2737-f654-4fdc-8ce4-b16122c06e7f
    sysType: s1022
    processors: 0.5
    procType: shared
    memory: 8
    storageType: tier3
    keyPairName: cw-1ajv8e1drhh6-e6e2525e-0xvkgaqnf
    networks:
    - {networkID: 66c77f46-8407-48f3-bc87-14f5a4bfa308}
    userData: I2Nsb3VkLWNvbmZpZwojIFRoZSBwYXlsb2FkIHdhcyBub3QgY2FwdHVyZWQuCg==
  ids: {/cw-1ajv8e1drhh6-general-0-0xvkgd1nr/networks/0/macAddress: 'fa:16:3e:b8:92:b3', /cw-1ajv8e1drhh6-general-0-0xvkgd1nr/pvmInstanceID: 57c34c37-2500-4013-a1e9-9dca4156c7e8,
    /cw-1ajv8e1drhh6-general-0-0xvkgd1nr/crn: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e:pvm-instance:57c34c37-2500-4013-a1e9-9dca4156c7e8'}
- request: GET /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/pvm-instances/6407ac50-1f0c-455a-b281-19ac4cabc8fb
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  until: {/status: ACTIVE}
- request: GET /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/pvm-instances/f92c1e48-e48f-4a7d-a76f-511218ca0e3e
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  until: {/status: ACTIVE}
- request: GET /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/pvm-instances/57c34c37-2500-4013-a1e9-9dca4156c7e8
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  until: {/status: ACTIVE}
- request: GET /power/wdc/pcloud/v1/cloud-instances/35aafc36-ca4e-4fef-8a1e-2a148736026e/services/dhcp/62fd0143-d8e2-49da-a12e-0025309206f3
  headers: {CRN: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e::'}
  until: {/status: ACTIVE}
  ids: {'/leases/fa:16:3e:e1:90:01/instanceIP': 172.20.0.3, '/leases/fa:16:3e:f5:24:c9/instanceIP': 172.20.0.4, '/leases/fa:16:3e:b8:92:b3/instanceIP': 172.20.0.5}
- request: PUT /vpc/us-east/v1/load_balancers/r014-d570c1b5-18fa-4434-8bc6-6b880d6044f6/pools/r014-d4dbd031-4d91-48ea-9a4b-8d1153766fe4/members?generation=2
  body:
    members:
    - port: 6443
      target: {address: 172.20.0.3}
- request: PUT /vpc/us-east/v1/load_balancers/r014-2ac41b11-ddd6-482d-bbaa-8c976464fef1/pools/r014-56a2d1ab-fc17-43d8-9d20-deec94a9567d/members?generation=2
  body:
    members:
    - port: 6443
      target: {address: 172.20.0.3}
- request: POST /tags/v3/tags/attach
  body:
    tag_names: ['clusterwright:recorded']
    resources:
    - {resource_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e:pvm-instance:57c34c37-2500-4013-a1e9-9dca4156c7e8'}
    - {resource_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e:pvm-instance:6407ac50-1f0c-455a-b281-19ac4cabc8fb'}
    - {resource_id: 'crn:v1:bluemix:public:power-iaas:wdc06:a/c27f1dc0436e6ea2fe495afbfeee3409:35aafc36-ca4e-4fef-8a1e-2a148736026e:pvm-instance:f92c1e48-e48f-4a7d-a76f-511218ca0e3e'}
