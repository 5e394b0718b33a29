format: 1
calls:
- request: POST /v1/nodes
  body:
    uuid: e39b7e2a-fe68-564a-a09c-099233d337a8
    instance_uuid: e39b7e2a-fe68-564a-a09c-099233d337a8
    name: cw-2zaaqxs3wwrm-host-03
    driver: redfish
    driver_info: {redfish_address: 'http://sandbox.invalid', redfish_system_id: /redfish/v1/Systems/00000000-0000-4000-8000-000000000003,
      redfish_username: admin, redfish_password: sandbox-bmc-password, redfish_verify_ca: true}
    boot_interface: redfish-virtual-media
    deploy_interface: direct
    inspect_interface: redfish
    automated_clean: true
    properties: {capabilities: 'boot_mode:uefi'}
    extra:
      clusterwright: {clusterId: 2zaaqxs3wwrm, clusterName: dev, host: host-03, bootMac: '52:54:00:c1:00:03', bmc: 'redfish-virtualmedia+http://sandbox.invalid/redfish/v1/Systems/00000000-0000-4000-8000-000000000003',
        recorded: false}
    instance_info: {}
- request: POST /v1/ports
  body: {node_uuid: e39b7e2a-fe68-564a-a09c-099233d337a8, address: '52:54:00:c1:00:03'}
- request: POST /v1/nodes
  body:
    uuid: 70738d7a-7add-585a-8c24-4ab356f32a5d
    instance_uuid: 70738d7a-7add-585a-8c24-4ab356f32a5d
    name: cw-2zaaqxs3wwrm-host-02
    driver: redfish
    driver_info: {redfish_address: 'http://sandbox.invalid', redfish_system_id: /redfish/v1/Systems/00000000-0000-4000-8000-000000000002,
      redfish_username: admin, redfish_password: sandbox-bmc-password, redfish_verify_ca: true}
    boot_interface: redfish-virtual-media
    deploy_interface: direct
    inspect_interface: redfish
    automated_clean: true
    properties: {capabilities: 'boot_mode:uefi'}
    extra:
      clusterwright: {clusterId: 2zaaqxs3wwrm, clusterName: dev, host: host-02, bootMac: '52:54:00:c1:00:02', bmc: 'redfish-virtualmedia+http://sandbox.invalid/redfish/v1/Systems/00000000-0000-4000-8000-000000000002',
        recorded: false}
    instance_info: {}
- request: POST /v1/nodes
  body:
    uuid: 4ce43409-179e-5408-96df-7a694f02c545
    instance_uuid: 4ce43409-179e-5408-96df-7a694f02c545
    name: cw-2zaaqxs3wwrm-host-01
    driver: redfish
    driver_info: {redfish_address: 'http://sandbox.invalid', redfish_system_id: /redfish/v1/Systems/00000000-0000-4000-8000-000000000001,
      redfish_username: admin, redfish_password: sandbox-bmc-password, redfish_verify_ca: true}
    boot_interface: redfish-virtual-media
    deploy_interface: direct
    inspect_interface: redfish
    automated_clean: true
    properties: {capabilities: 'boot_mode:uefi'}
    extra:
      clusterwright: {clusterId: 2zaaqxs3wwrm, clusterName: dev, host: host-01, bootMac: '52:54:00:c1:00:01', bmc: 'redfish-virtualmedia+http://sandbox.invalid/redfish/v1/Systems/00000000-0000-4000-8000-000000000001',
        recorded: false}
    instance_info: {}
- request: PUT /v1/nodes/e39b7e2a-fe68-564a-a09c-099233d337a8/states/provision
  body: {target: manage}
- request: POST /v1/ports
  body: {node_uuid: 70738d7a-7add-585a-8c24-4ab356f32a5d, address: '52:54:00:c1:00:02'}
- request: POST /v1/ports
  body: {node_uuid: 4ce43409-179e-5408-96df-7a694f02c545, address: '52:54:00:c1:00:01'}
- request: PUT /v1/nodes/70738d7a-7add-585a-8c24-4ab356f32a5d/states/provision
  body: {target: manage}
- request: PUT /v1/nodes/4ce43409-179e-5408-96df-7a694f02c545/states/provision
  body: {target: manage}
- request: PUT /v1/nodes/4ce43409-179e-5408-96df-7a694f02c545/states/provision
  body: {target: inspect}
- request: PUT /v1/nodes/70738d7a-7add-585a-8c24-4ab356f32a5d/states/provision
  body: {target: inspect}
- request: PATCH /v1/nodes/4ce43409-179e-5408-96df-7a694f02c545
  body:
  - {op: add, path: /extra/clusterwright/confirmed, value: true}
- request: PUT /v1/nodes/4ce43409-179e-5408-96df-7a694f02c545/states/provision
  body: {target: provide}
- request: PATCH /v1/nodes/70738d7a-7add-585a-8c24-4ab356f32a5d
  body:
  - {op: add, path: /extra/clusterwright/confirmed, value: true}
- request: PUT /v1/nodes/70738d7a-7add-585a-8c24-4ab356f32a5d/states/provision
  body: {target: provide}
- request: PUT /v1/nodes/e39b7e2a-fe68-564a-a09c-099233d337a8/states/provision
  body: {target: inspect}
- request: PATCH /v1/nodes/e39b7e2a-fe68-564a-a09c-099233d337a8
  body:
  - {op: add, path: /extra/clusterwright/confirmed, value: true}
- request: PATCH /v1/nodes/70738d7a-7add-585a-8c24-4ab356f32a5d
  body:
  - op: add
    path: /instance_info
    value:
      image_source: http://sandbox.invalid/images/node.raw
      image_os_hash_algo: sha256
      image_os_hash_value: dc058c9c71b0af699d46a4953ec5ae69acc3ff7afd062dff96a21b4a77a75851
      image_disk_format: raw
      capabilities: {boot_mode: uefi}
      root_device: {serial: s== disk-0}
      clusterwright: {digest: 4d74e4369dc0dfe2, settings: 'sha256:e6534890ce0afe74/0', pool: general, role: ''}
  - {op: add, path: /extra/clusterwright/written, value: true}
- request: PUT /v1/nodes/70738d7a-7add-585a-8c24-4ab356f32a5d/states/provision
  body:
    target: active
    configdrive:
      user_data: '#cloud-config

        # The payload was not captured.

        '
      meta_data: {name: host-02, hostname: host-02}
      network_data:
        links:
        - {ethernet_mac_address: '52:54:00:c1:00:02', id: boot, mtu: 1500, type: phy}
        networks:
        - id: machines
          ip_address: 192.0.2.102
          link: boot
          netmask: 255.255.255.0
          network_id: machines
          routes:
          - {gateway: 192.0.2.1, netmask: 0.0.0.0, network: 0.0.0.0}
          type: ipv4
        services:
        - {address: 192.0.2.2, type: dns}
- request: PATCH /v1/nodes/4ce43409-179e-5408-96df-7a694f02c545
  body:
  - op: add
    path: /instance_info
    value:
      image_source: http://sandbox.invalid/images/node.raw
      image_os_hash_algo: sha256
      image_os_hash_value: dc058c9c71b0af699d46a4953ec5ae69acc3ff7afd062dff96a21b4a77a75851
      image_disk_format: raw
      capabilities: {boot_mode: uefi}
      root_device: {name: s== /dev/sda}
      clusterwright: {digest: 272c286b2928437a, settings: 'sha256:bfd3becf0b35787e/0', pool: control-plane, role: founder}
  - {op: add, path: /extra/clusterwright/written, value: true}
- request: PUT /v1/nodes/4ce43409-179e-5408-96df-7a694f02c545/states/provision
  body:
    target: active
    configdrive:
      user_data: '#cloud-config

        # The payload was not captured.

        '
      meta_data: {name: host-01, hostname: host-01}
      network_data:
        links:
        - {ethernet_mac_address: '52:54:00:c1:00:01', id: boot, mtu: 1500, type: phy}
        networks:
        - id: machines
          ip_address: 192.0.2.101
          link: boot
          netmask: 255.255.255.0
          network_id: machines
          routes:
          - {gateway: 192.0.2.1, netmask: 0.0.0.0, network: 0.0.0.0}
          type: ipv4
        services:
        - {address: 192.0.2.2, type: dns}
- request: PATCH /v1/nodes/e39b7e2a-fe68-564a-a09c-099233d337a8
  body:
  - {op: add, path: /extra/clusterwright/recorded, value: true}
- request: PATCH /v1/nodes/70738d7a-7add-585a-8c24-4ab356f32a5d
  body:
  - {op: add, path: /extra/clusterwright/recorded, value: true}
- request: PATCH /v1/nodes/4ce43409-179e-5408-96df-7a694f02c545
  body:
  - {op: add, path: /extra/clusterwright/recorded, value: true}
