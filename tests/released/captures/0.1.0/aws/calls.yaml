format: 1
calls:
- service: sts
  parameters: {Action: GetCallerIdentity, Version: '2011-06-15'}
  ids: {/GetCallerIdentityResult/Account: '123456789012'}
- service: ec2
  parameters: {Action: CreateVpc, AmazonProvidedIpv6CidrBlock: 'false', CidrBlock: 10.0.0.0/16, InstanceTenancy: default,
    TagSpecification.1.ResourceType: vpc, TagSpecification.1.Tag.1.Key: Name, TagSpecification.1.Tag.1.Value: dev/cluster,
    TagSpecification.1.Tag.2.Key: team, TagSpecification.1.Tag.2.Value: platform, TagSpecification.1.Tag.3.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.3.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.4.Key: clusterwright/cluster-name, TagSpecification.1.Tag.4.Value: dev,
    TagSpecification.1.Tag.5.Key: clusterwright/slot, TagSpecification.1.Tag.5.Value: vpc/cluster, TagSpecification.1.Tag.6.Key: cost-centre,
    TagSpecification.1.Tag.6.Value: '4711', Version: '2016-11-15'}
  ids: {/vpc/vpcId: vpc-85f182d05167449c3}
- service: ec2
  parameters: {Action: CreateInternetGateway, TagSpecification.1.ResourceType: internet-gateway, TagSpecification.1.Tag.1.Key: clusterwright/slot,
    TagSpecification.1.Tag.1.Value: internet-gateway/cluster, TagSpecification.1.Tag.2.Key: cost-centre, TagSpecification.1.Tag.2.Value: '4711',
    TagSpecification.1.Tag.3.Key: clusterwright/cluster-name, TagSpecification.1.Tag.3.Value: dev, TagSpecification.1.Tag.4.Key: Name,
    TagSpecification.1.Tag.4.Value: dev/cluster, TagSpecification.1.Tag.5.Key: clusterwright/cluster-id, TagSpecification.1.Tag.5.Value: bxzv8h7bdrz8,
    TagSpecification.1.Tag.6.Key: team, TagSpecification.1.Tag.6.Value: platform, Version: '2016-11-15'}
  ids: {/internetGateway/internetGatewayId: igw-e67982b84cf0e467a}
- service: iam
  parameters: {Action: CreateRole, AssumeRolePolicyDocument: '{"Statement":[{"Action":"sts:AssumeRole","Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"}}],"Version":"2012-10-17"}',
    MaxSessionDuration: '3600', Path: /clusterwright/us-west-2/bxzv8h7bdrz8/, RoleName: cw-dev-cluster-worker-bxzv8h7bdrz8,
    Tags.member.1.Key: clusterwright/cluster-name, Tags.member.1.Value: dev, Tags.member.2.Key: Name, Tags.member.2.Value: dev/cluster-worker,
    Tags.member.3.Key: clusterwright/cluster-id, Tags.member.3.Value: bxzv8h7bdrz8, Tags.member.4.Key: clusterwright/slot,
    Tags.member.4.Value: role/cluster-worker, Tags.member.5.Key: cost-centre, Tags.member.5.Value: '4711', Tags.member.6.Key: team,
    Tags.member.6.Value: platform, Version: '2010-05-08'}
  ids: {/CreateRoleResult/Role/RoleId: AROARZPUZDIKOSNCJPY7H, /CreateRoleResult/Role/Arn: 'arn:aws:iam::123456789012:role/clusterwright/us-west-2/bxzv8h7bdrz8/cw-dev-cluster-worker-bxzv8h7bdrz8'}
- service: iam
  parameters: {Action: CreateRole, AssumeRolePolicyDocument: '{"Statement":[{"Action":"sts:AssumeRole","Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"}}],"Version":"2012-10-17"}',
    MaxSessionDuration: '3600', Path: /clusterwright/us-west-2/bxzv8h7bdrz8/, RoleName: cw-dev-cluster-control-plane-bxzv8h7bdrz8,
    Tags.member.1.Key: team, Tags.member.1.Value: platform, Tags.member.2.Key: clusterwright/cluster-id, Tags.member.2.Value: bxzv8h7bdrz8,
    Tags.member.3.Key: cost-centre, Tags.member.3.Value: '4711', Tags.member.4.Key: Name, Tags.member.4.Value: dev/cluster-control-plane,
    Tags.member.5.Key: clusterwright/cluster-name, Tags.member.5.Value: dev, Tags.member.6.Key: clusterwright/slot, Tags.member.6.Value: role/cluster-control-plane,
    Version: '2010-05-08'}
  ids: {/CreateRoleResult/Role/RoleId: AROARZPUZDIKJQ4Q7SFPK, /CreateRoleResult/Role/Arn: 'arn:aws:iam::123456789012:role/clusterwright/us-west-2/bxzv8h7bdrz8/cw-dev-cluster-control-plane-bxzv8h7bdrz8'}
- service: ec2
  parameters: {Action: ModifyVpcAttribute, EnableDnsHostnames.Value: 'true', Version: '2016-11-15', VpcId: vpc-85f182d05167449c3}
- service: ec2
  parameters: {Action: DescribeNetworkAcls, Filter.1.Name: default, Filter.1.Value.1: 'true', Filter.2.Name: vpc-id, Filter.2.Value.1: vpc-85f182d05167449c3,
    Version: '2016-11-15'}
  ids: {/networkAclSet/0/networkAclId: acl-ef5f1adb0e144a290}
- service: ec2
  parameters: {Action: DescribeRouteTables, Filter.1.Name: association.main, Filter.1.Value.1: 'true', Filter.2.Name: vpc-id,
    Filter.2.Value.1: vpc-85f182d05167449c3, Version: '2016-11-15'}
  ids: {/routeTableSet/0/associationSet/0/routeTableId: rtb-4ad5cc4ed6e5df5ac}
- service: ec2
  parameters: {Action: DescribeSecurityGroups, Filter.1.Name: group-name, Filter.1.Value.1: default, Filter.2.Name: vpc-id,
    Filter.2.Value.1: vpc-85f182d05167449c3, Version: '2016-11-15'}
  ids: {/securityGroupInfo/0/groupId: sg-1a556981359a252d3}
- service: ssm
  target: AmazonSSM.PutParameter
  parameters:
    Name: /clusterwright/bxzv8h7bdrz8/receipts/7cd8f4761e87a265
    Value: 1faae5e97522 5db9d8ae49d3 a8fbb59cd873 be2e6b3c9bae
    Type: String
    Tags:
    - {Key: clusterwright/cluster-id, Value: bxzv8h7bdrz8}
    - {Key: clusterwright/cluster-name, Value: dev}
    - {Key: cost-centre, Value: '4711'}
    - {Key: team, Value: platform}
- service: ec2
  parameters: {Action: AttachInternetGateway, InternetGatewayId: igw-e67982b84cf0e467a, Version: '2016-11-15', VpcId: vpc-85f182d05167449c3}
- service: ec2
  parameters: {Action: CreateRouteTable, ClientToken: terraform-20261229102033502800000001, TagSpecification.1.ResourceType: route-table,
    TagSpecification.1.Tag.1.Key: team, TagSpecification.1.Tag.1.Value: platform, TagSpecification.1.Tag.2.Key: Name, TagSpecification.1.Tag.2.Value: dev/cluster-private-us-west-2a,
    TagSpecification.1.Tag.3.Key: clusterwright/cluster-id, TagSpecification.1.Tag.3.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.4.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.4.Value: dev, TagSpecification.1.Tag.5.Key: clusterwright/slot, TagSpecification.1.Tag.5.Value: route-table/cluster-private-us-west-2a,
    TagSpecification.1.Tag.6.Key: cost-centre, TagSpecification.1.Tag.6.Value: '4711', Version: '2016-11-15', VpcId: vpc-85f182d05167449c3}
  ids: {/routeTable/routeTableId: rtb-e67eba9860ec7e6fe}
- service: ec2
  parameters: {Action: CreateSubnet, AvailabilityZone: us-west-2a, CidrBlock: 10.0.224.0/22, TagSpecification.1.ResourceType: subnet,
    TagSpecification.1.Tag.1.Key: clusterwright/cluster-name, TagSpecification.1.Tag.1.Value: dev, TagSpecification.1.Tag.2.Key: clusterwright/slot,
    TagSpecification.1.Tag.2.Value: subnet/cluster-public-us-west-2a, TagSpecification.1.Tag.3.Key: cost-centre, TagSpecification.1.Tag.3.Value: '4711',
    TagSpecification.1.Tag.4.Key: kubernetes.io/role/elb, TagSpecification.1.Tag.4.Value: '1', TagSpecification.1.Tag.5.Key: kubernetes.io/cluster/clusterwright-bxzv8h7bdrz8,
    TagSpecification.1.Tag.5.Value: owned, TagSpecification.1.Tag.6.Key: Name, TagSpecification.1.Tag.6.Value: dev/cluster-public-us-west-2a,
    TagSpecification.1.Tag.7.Key: team, TagSpecification.1.Tag.7.Value: platform, TagSpecification.1.Tag.8.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.8.Value: bxzv8h7bdrz8, Version: '2016-11-15', VpcId: vpc-85f182d05167449c3}
  ids: {/subnet/subnetId: subnet-34ef56aab524982ba, /subnet/subnetArn: 'arn:aws:ec2:us-west-2:123456789012:subnet/subnet-34ef56aab524982ba'}
- service: ec2
  parameters: {Action: CreateSubnet, AvailabilityZone: us-west-2b, CidrBlock: 10.0.32.0/19, TagSpecification.1.ResourceType: subnet,
    TagSpecification.1.Tag.1.Key: Name, TagSpecification.1.Tag.1.Value: dev/cluster-private-us-west-2b, TagSpecification.1.Tag.2.Key: kubernetes.io/cluster/clusterwright-bxzv8h7bdrz8,
    TagSpecification.1.Tag.2.Value: owned, TagSpecification.1.Tag.3.Key: team, TagSpecification.1.Tag.3.Value: platform, TagSpecification.1.Tag.4.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.4.Value: dev, TagSpecification.1.Tag.5.Key: cost-centre, TagSpecification.1.Tag.5.Value: '4711',
    TagSpecification.1.Tag.6.Key: clusterwright/slot, TagSpecification.1.Tag.6.Value: subnet/cluster-private-us-west-2b, TagSpecification.1.Tag.7.Key: kubernetes.io/role/internal-elb,
    TagSpecification.1.Tag.7.Value: '1', TagSpecification.1.Tag.8.Key: clusterwright/cluster-id, TagSpecification.1.Tag.8.Value: bxzv8h7bdrz8,
    Version: '2016-11-15', VpcId: vpc-85f182d05167449c3}
  ids: {/subnet/subnetId: subnet-6c85e9f9165d7d7f5, /subnet/subnetArn: 'arn:aws:ec2:us-west-2:123456789012:subnet/subnet-6c85e9f9165d7d7f5'}
- service: ec2
  parameters: {Action: CreateRouteTable, ClientToken: terraform-20261229102033668000000002, TagSpecification.1.ResourceType: route-table,
    TagSpecification.1.Tag.1.Key: clusterwright/slot, TagSpecification.1.Tag.1.Value: route-table/cluster-private-us-west-2b,
    TagSpecification.1.Tag.2.Key: clusterwright/cluster-id, TagSpecification.1.Tag.2.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.3.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.3.Value: dev, TagSpecification.1.Tag.4.Key: team, TagSpecification.1.Tag.4.Value: platform, TagSpecification.1.Tag.5.Key: Name,
    TagSpecification.1.Tag.5.Value: dev/cluster-private-us-west-2b, TagSpecification.1.Tag.6.Key: cost-centre, TagSpecification.1.Tag.6.Value: '4711',
    Version: '2016-11-15', VpcId: vpc-85f182d05167449c3}
  ids: {/routeTable/routeTableId: rtb-870f4c9df79fea22b}
- service: ec2
  parameters: {Action: CreateRouteTable, ClientToken: terraform-20261229102033719200000003, TagSpecification.1.ResourceType: route-table,
    TagSpecification.1.Tag.1.Key: cost-centre, TagSpecification.1.Tag.1.Value: '4711', TagSpecification.1.Tag.2.Key: clusterwright/slot,
    TagSpecification.1.Tag.2.Value: route-table/cluster-public, TagSpecification.1.Tag.3.Key: clusterwright/cluster-id, TagSpecification.1.Tag.3.Value: bxzv8h7bdrz8,
    TagSpecification.1.Tag.4.Key: clusterwright/cluster-name, TagSpecification.1.Tag.4.Value: dev, TagSpecification.1.Tag.5.Key: team,
    TagSpecification.1.Tag.5.Value: platform, TagSpecification.1.Tag.6.Key: Name, TagSpecification.1.Tag.6.Value: dev/cluster-public,
    Version: '2016-11-15', VpcId: vpc-85f182d05167449c3}
  ids: {/routeTable/routeTableId: rtb-2ea958b31c26f44b6}
- service: ec2
  parameters: {Action: CreateSubnet, AvailabilityZone: us-west-2a, CidrBlock: 10.0.0.0/19, TagSpecification.1.ResourceType: subnet,
    TagSpecification.1.Tag.1.Key: Name, TagSpecification.1.Tag.1.Value: dev/cluster-private-us-west-2a, TagSpecification.1.Tag.2.Key: kubernetes.io/role/internal-elb,
    TagSpecification.1.Tag.2.Value: '1', TagSpecification.1.Tag.3.Key: clusterwright/slot, TagSpecification.1.Tag.3.Value: subnet/cluster-private-us-west-2a,
    TagSpecification.1.Tag.4.Key: team, TagSpecification.1.Tag.4.Value: platform, TagSpecification.1.Tag.5.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.5.Value: dev, TagSpecification.1.Tag.6.Key: cost-centre, TagSpecification.1.Tag.6.Value: '4711',
    TagSpecification.1.Tag.7.Key: clusterwright/cluster-id, TagSpecification.1.Tag.7.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.8.Key: kubernetes.io/cluster/clusterwright-bxzv8h7bdrz8,
    TagSpecification.1.Tag.8.Value: owned, Version: '2016-11-15', VpcId: vpc-85f182d05167449c3}
  ids: {/subnet/subnetId: subnet-8401d29dac365ca6a, /subnet/subnetArn: 'arn:aws:ec2:us-west-2:123456789012:subnet/subnet-8401d29dac365ca6a'}
- service: ec2
  parameters: {Action: CreateSubnet, AvailabilityZone: us-west-2b, CidrBlock: 10.0.228.0/22, TagSpecification.1.ResourceType: subnet,
    TagSpecification.1.Tag.1.Key: clusterwright/slot, TagSpecification.1.Tag.1.Value: subnet/cluster-public-us-west-2b, TagSpecification.1.Tag.2.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.2.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.3.Key: kubernetes.io/cluster/clusterwright-bxzv8h7bdrz8,
    TagSpecification.1.Tag.3.Value: owned, TagSpecification.1.Tag.4.Key: cost-centre, TagSpecification.1.Tag.4.Value: '4711',
    TagSpecification.1.Tag.5.Key: Name, TagSpecification.1.Tag.5.Value: dev/cluster-public-us-west-2b, TagSpecification.1.Tag.6.Key: kubernetes.io/role/elb,
    TagSpecification.1.Tag.6.Value: '1', TagSpecification.1.Tag.7.Key: clusterwright/cluster-name, TagSpecification.1.Tag.7.Value: dev,
    TagSpecification.1.Tag.8.Key: team, TagSpecification.1.Tag.8.Value: platform, Version: '2016-11-15', VpcId: vpc-85f182d05167449c3}
  ids: {/subnet/subnetId: subnet-33c29492e7571cad6, /subnet/subnetArn: 'arn:aws:ec2:us-west-2:123456789012:subnet/subnet-33c29492e7571cad6'}
- service: ec2
  parameters: {Action: AllocateAddress, Domain: vpc, TagSpecification.1.ResourceType: elastic-ip, TagSpecification.1.Tag.1.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.1.Value: dev, TagSpecification.1.Tag.2.Key: clusterwright/slot, TagSpecification.1.Tag.2.Value: address/cluster-nat-us-west-2a,
    TagSpecification.1.Tag.3.Key: Name, TagSpecification.1.Tag.3.Value: dev/cluster-nat-us-west-2a, TagSpecification.1.Tag.4.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.4.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.5.Key: cost-centre, TagSpecification.1.Tag.5.Value: '4711',
    TagSpecification.1.Tag.6.Key: team, TagSpecification.1.Tag.6.Value: platform, Version: '2016-11-15'}
  ids: {/publicIp: 127.174.105.217, /allocationId: eipalloc-8e083de812cc7ab11}
- service: ec2
  parameters: {Action: CreateSecurityGroup, GroupDescription: Kubernetes api, GroupName: cw-dev-cluster-api-bxzv8h7bdrz8,
    TagSpecification.1.ResourceType: security-group, TagSpecification.1.Tag.1.Key: cost-centre, TagSpecification.1.Tag.1.Value: '4711',
    TagSpecification.1.Tag.2.Key: team, TagSpecification.1.Tag.2.Value: platform, TagSpecification.1.Tag.3.Key: Name, TagSpecification.1.Tag.3.Value: dev/cluster-api,
    TagSpecification.1.Tag.4.Key: clusterwright/slot, TagSpecification.1.Tag.4.Value: security-group/cluster-api, TagSpecification.1.Tag.5.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.5.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.6.Key: clusterwright/cluster-name, TagSpecification.1.Tag.6.Value: dev,
    Version: '2016-11-15', VpcId: vpc-85f182d05167449c3}
  ids: {/groupId: sg-1f83697ed15ea0e55, /securityGroupArn: 'arn:aws:ec2:us-west-2:123456789012:security-group/sg-1f83697ed15ea0e55'}
- service: ec2
  parameters: {Action: CreateSecurityGroup, GroupDescription: Kubernetes control-plane, GroupName: cw-dev-cluster-control-plane-bxzv8h7bdrz8,
    TagSpecification.1.ResourceType: security-group, TagSpecification.1.Tag.1.Key: cost-centre, TagSpecification.1.Tag.1.Value: '4711',
    TagSpecification.1.Tag.2.Key: clusterwright/cluster-id, TagSpecification.1.Tag.2.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.3.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.3.Value: dev, TagSpecification.1.Tag.4.Key: Name, TagSpecification.1.Tag.4.Value: dev/cluster-control-plane,
    TagSpecification.1.Tag.5.Key: clusterwright/slot, TagSpecification.1.Tag.5.Value: security-group/cluster-control-plane,
    TagSpecification.1.Tag.6.Key: team, TagSpecification.1.Tag.6.Value: platform, Version: '2016-11-15', VpcId: vpc-85f182d05167449c3}
  ids: {/groupId: sg-6cd906c2e4827ddd9, /securityGroupArn: 'arn:aws:ec2:us-west-2:123456789012:security-group/sg-6cd906c2e4827ddd9'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-1f83697ed15ea0e55, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0, IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-1f83697ed15ea0e55, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.Ipv6Ranges.1.CidrIpv6: '::/0', IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: CreateSecurityGroup, GroupDescription: Kubernetes node, GroupName: cw-dev-cluster-node-bxzv8h7bdrz8,
    TagSpecification.1.ResourceType: security-group, TagSpecification.1.Tag.1.Key: clusterwright/cluster-id, TagSpecification.1.Tag.1.Value: bxzv8h7bdrz8,
    TagSpecification.1.Tag.2.Key: clusterwright/slot, TagSpecification.1.Tag.2.Value: security-group/cluster-node, TagSpecification.1.Tag.3.Key: cost-centre,
    TagSpecification.1.Tag.3.Value: '4711', TagSpecification.1.Tag.4.Key: team, TagSpecification.1.Tag.4.Value: platform,
    TagSpecification.1.Tag.5.Key: clusterwright/cluster-name, TagSpecification.1.Tag.5.Value: dev, TagSpecification.1.Tag.6.Key: Name,
    TagSpecification.1.Tag.6.Value: dev/cluster-node, Version: '2016-11-15', VpcId: vpc-85f182d05167449c3}
  ids: {/groupId: sg-4ea8b545151a4f5c1, /securityGroupArn: 'arn:aws:ec2:us-west-2:123456789012:security-group/sg-4ea8b545151a4f5c1'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-6cd906c2e4827ddd9, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0, IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: CreateSecurityGroup, GroupDescription: Kubernetes controllers, GroupName: cw-dev-cluster-controllers-bxzv8h7bdrz8,
    TagSpecification.1.ResourceType: security-group, TagSpecification.1.Tag.1.Key: clusterwright/cluster-id, TagSpecification.1.Tag.1.Value: bxzv8h7bdrz8,
    TagSpecification.1.Tag.2.Key: kubernetes.io/cluster/clusterwright-bxzv8h7bdrz8, TagSpecification.1.Tag.2.Value: owned,
    TagSpecification.1.Tag.3.Key: Name, TagSpecification.1.Tag.3.Value: dev/cluster-controllers, TagSpecification.1.Tag.4.Key: team,
    TagSpecification.1.Tag.4.Value: platform, TagSpecification.1.Tag.5.Key: clusterwright/slot, TagSpecification.1.Tag.5.Value: security-group/cluster-controllers,
    TagSpecification.1.Tag.6.Key: clusterwright/cluster-name, TagSpecification.1.Tag.6.Value: dev, TagSpecification.1.Tag.7.Key: cost-centre,
    TagSpecification.1.Tag.7.Value: '4711', Version: '2016-11-15', VpcId: vpc-85f182d05167449c3}
  ids: {/groupId: sg-a35a6092b5bad8177, /securityGroupArn: 'arn:aws:ec2:us-west-2:123456789012:security-group/sg-a35a6092b5bad8177'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-6cd906c2e4827ddd9, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.Ipv6Ranges.1.CidrIpv6: '::/0', IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: iam
  parameters: {Action: PutRolePolicy, PolicyDocument: '{"Version":"2012-10-17","Statement":[{"Action":["ssm:UpdateInstanceInformation"],"Effect":"Allow","Resource":"*"},{"Action":["ssmmessages:CreateControlChannel","ssmmessages:CreateDataChannel","ssmmessages:OpenControlChannel","ssmmessages:OpenDataChannel"],"Effect":"Allow","Resource":"*"},{"Action":["ecr:GetAuthorizationToken","ecr:BatchCheckLayerAvailability","ecr:BatchGetImage","ecr:GetDownloadUrlForLayer"],"Effect":"Allow","Resource":"*"},{"Action":["ec2:DescribeAvailabilityZones","ec2:DescribeInstances","ec2:DescribeInstanceTopology","ec2:DescribeNetworkInterfaces","ec2:DescribeRegions","ec2:DescribeRouteTables","ec2:DescribeSecurityGroups","ec2:DescribeSubnets","ec2:DescribeVpcs"],"Effect":"Allow","Resource":"*"},{"Action":["elasticloadbalancing:DescribeListeners","elasticloadbalancing:DescribeLoadBalancerAttributes","elasticloadbalancing:DescribeLoadBalancerPolicies","elasticloadbalancing:DescribeLoadBalancers","elasticloadbalancing:DescribeTags","elasticloadbalancing:DescribeTargetGroupAttributes","elasticloadbalancing:DescribeTargetGroups","elasticloadbalancing:DescribeTargetHealth"],"Effect":"Allow","Resource":"*"},{"Action":["ec2:CreateSecurityGroup"],"Condition":{"StringEquals":{"aws:RequestTag/kubernetes.io/cluster/clusterwright-bxzv8h7bdrz8":"owned"}},"Effect":"Allow","Resource":"*"},{"Action":["ec2:CreateSecurityGroup"],"Effect":"Allow","Resource":"arn:*:ec2:*:*:vpc/*"},{"Action":["ec2:CreateTags"],"Condition":{"StringEquals":{"ec2:CreateAction":"CreateSecurityGroup"}},"Effect":"Allow","Resource":"*"},{"Action":["ec2:AuthorizeSecurityGroupIngress","ec2:RevokeSecurityGroupIngress","ec2:DeleteSecurityGroup"],"Condition":{"StringEquals":{"aws:ResourceTag/kubernetes.io/cluster/clusterwright-bxzv8h7bdrz8":"owned"}},"Effect":"Allow","Resource":"*"},{"Action":["elasticloadbalancing:CreateLoadBalancer","elasticloadbalancing:CreateTargetGroup","elasticloadbalancing:CreateListener"],"Condition":{"StringEquals":{"aws:RequestTag/kubernetes.io/cluster/clusterwright-bxzv8h7bdrz8":"owned"}},"Effect":"Allow","Resource":"*"},{"Action":["elasticloadbalancing:AddTags"],"Condition":{"Null":{"elasticloadbalancing:CreateAction":"false"}},"Effect":"Allow","Resource":"*"},{"Action":["elasticloadbalancing:AddTags","elasticloadbalancing:ApplySecurityGroupsToLoadBalancer","elasticloadbalancing:AttachLoadBalancerToSubnets","elasticloadbalancing:ConfigureHealthCheck","elasticloadbalancing:CreateListener","elasticloadbalancing:CreateLoadBalancerListeners","elasticloadbalancing:CreateLoadBalancerPolicy","elasticloadbalancing:DeleteListener","elasticloadbalancing:DeleteLoadBalancer","elasticloadbalancing:DeleteLoadBalancerListeners","elasticloadbalancing:DeleteTargetGroup","elasticloadbalancing:DeregisterInstancesFromLoadBalancer","elasticloadbalancing:DeregisterTargets","elasticloadbalancing:DetachLoadBalancerFromSubnets","elasticloadbalancing:ModifyListener","elasticloadbalancing:ModifyLoadBalancerAttributes","elasticloadbalancing:ModifyTargetGroup","elasticloadbalancing:ModifyTargetGroupAttributes","elasticloadbalancing:RegisterInstancesWithLoadBalancer","elasticloadbalancing:RegisterTargets","elasticloadbalancing:SetSecurityGroups","elasticloadbalancing:SetLoadBalancerPoliciesForBackendServer","elasticloadbalancing:SetLoadBalancerPoliciesOfListener"],"Condition":{"StringEquals":{"aws:ResourceTag/kubernetes.io/cluster/clusterwright-bxzv8h7bdrz8":"owned"}},"Effect":"Allow","Resource":"*"},{"Action":["iam:CreateServiceLinkedRole"],"Condition":{"StringEquals":{"iam:AWSServiceName":"elasticloadbalancing.amazonaws.com"}},"Effect":"Allow","Resource":"*"}]}',
    PolicyName: clusterwright, RoleName: cw-dev-cluster-control-plane-bxzv8h7bdrz8, Version: '2010-05-08'}
- service: iam
  parameters: {Action: CreateInstanceProfile, InstanceProfileName: cw-dev-cluster-control-plane-profile-bxzv8h7bdrz8, Path: /clusterwright/us-west-2/bxzv8h7bdrz8/,
    Tags.member.1.Key: cost-centre, Tags.member.1.Value: '4711', Tags.member.2.Key: team, Tags.member.2.Value: platform, Tags.member.3.Key: clusterwright/cluster-id,
    Tags.member.3.Value: bxzv8h7bdrz8, Tags.member.4.Key: clusterwright/cluster-name, Tags.member.4.Value: dev, Tags.member.5.Key: clusterwright/slot,
    Tags.member.5.Value: instance-profile/cluster-control-plane, Tags.member.6.Key: Name, Tags.member.6.Value: dev/cluster-control-plane,
    Version: '2010-05-08'}
  ids: {/CreateInstanceProfileResult/InstanceProfile/Arn: 'arn:aws:iam::123456789012:instance-profile/clusterwright/us-west-2/bxzv8h7bdrz8/cw-dev-cluster-control-plane-profile-bxzv8h7bdrz8'}
- service: iam
  parameters: {Action: PutRolePolicy, PolicyDocument: '{"Version":"2012-10-17","Statement":[{"Action":["ssm:UpdateInstanceInformation"],"Effect":"Allow","Resource":"*"},{"Action":["ssmmessages:CreateControlChannel","ssmmessages:CreateDataChannel","ssmmessages:OpenControlChannel","ssmmessages:OpenDataChannel"],"Effect":"Allow","Resource":"*"},{"Action":["ecr:GetAuthorizationToken","ecr:BatchCheckLayerAvailability","ecr:BatchGetImage","ecr:GetDownloadUrlForLayer"],"Effect":"Allow","Resource":"*"}]}',
    PolicyName: clusterwright, RoleName: cw-dev-cluster-worker-bxzv8h7bdrz8, Version: '2010-05-08'}
- service: iam
  parameters: {Action: CreateInstanceProfile, InstanceProfileName: cw-dev-cluster-worker-profile-bxzv8h7bdrz8, Path: /clusterwright/us-west-2/bxzv8h7bdrz8/,
    Tags.member.1.Key: clusterwright/cluster-id, Tags.member.1.Value: bxzv8h7bdrz8, Tags.member.2.Key: cost-centre, Tags.member.2.Value: '4711',
    Tags.member.3.Key: clusterwright/cluster-name, Tags.member.3.Value: dev, Tags.member.4.Key: clusterwright/slot, Tags.member.4.Value: instance-profile/cluster-worker,
    Tags.member.5.Key: Name, Tags.member.5.Value: dev/cluster-worker, Tags.member.6.Key: team, Tags.member.6.Value: platform,
    Version: '2010-05-08'}
  ids: {/CreateInstanceProfileResult/InstanceProfile/Arn: 'arn:aws:iam::123456789012:instance-profile/clusterwright/us-west-2/bxzv8h7bdrz8/cw-dev-cluster-worker-profile-bxzv8h7bdrz8'}
- service: elasticloadbalancing
  parameters: {Action: CreateTargetGroup, HealthCheckEnabled: 'true', HealthCheckIntervalSeconds: '10', HealthCheckPath: /readyz,
    HealthCheckPort: traffic-port, HealthCheckProtocol: HTTPS, HealthyThresholdCount: '2', Name: cw-dev-cluster-bxzv8h7bdrz8,
    Port: '6443', Protocol: TCP, Tags.member.1.Key: clusterwright/cluster-id, Tags.member.1.Value: bxzv8h7bdrz8, Tags.member.2.Key: cost-centre,
    Tags.member.2.Value: '4711', Tags.member.3.Key: Name, Tags.member.3.Value: dev/cluster, Tags.member.4.Key: clusterwright/cluster-name,
    Tags.member.4.Value: dev, Tags.member.5.Key: clusterwright/slot, Tags.member.5.Value: target-group/cluster, Tags.member.6.Key: team,
    Tags.member.6.Value: platform, TargetType: instance, UnhealthyThresholdCount: '2', Version: '2015-12-01', VpcId: vpc-85f182d05167449c3}
  ids: {/CreateTargetGroupResult/TargetGroups/0/TargetGroupArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:targetgroup/cw-dev-cluster-bxzv8h7bdrz8/fc7eab3cb0e598bd'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-4ea8b545151a4f5c1, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0, IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: iam
  parameters: {Action: AddRoleToInstanceProfile, InstanceProfileName: cw-dev-cluster-control-plane-profile-bxzv8h7bdrz8, RoleName: cw-dev-cluster-control-plane-bxzv8h7bdrz8,
    Version: '2010-05-08'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-4ea8b545151a4f5c1, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.Ipv6Ranges.1.CidrIpv6: '::/0', IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: elasticloadbalancing
  parameters: {Action: ModifyTargetGroupAttributes, Attributes.member.1.Key: preserve_client_ip.enabled, Attributes.member.1.Value: 'false',
    Attributes.member.2.Key: deregistration_delay.timeout_seconds, Attributes.member.2.Value: '30', TargetGroupArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:targetgroup/cw-dev-cluster-bxzv8h7bdrz8/fc7eab3cb0e598bd',
    Version: '2015-12-01'}
- service: iam
  parameters: {Action: AddRoleToInstanceProfile, InstanceProfileName: cw-dev-cluster-worker-profile-bxzv8h7bdrz8, RoleName: cw-dev-cluster-worker-bxzv8h7bdrz8,
    Version: '2010-05-08'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-a35a6092b5bad8177, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0, IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-a35a6092b5bad8177, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.Ipv6Ranges.1.CidrIpv6: '::/0', IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: ssm
  target: AmazonSSM.PutParameter
  parameters:
    Name: /clusterwright/bxzv8h7bdrz8/receipts/67f78560edde05d6
    Value: 0c0ed2425e88 0c74c4f45420 27a68f74cff8 2ce8641ccfdc 30e293899998 4b75ceb294a6 5de4674df56c 7c4a7a71bc6d 8256a7d9175b
      ae56e3158322 c16abfc9089f e4ec8a12f169 eb09590bf92a fda9d5139631
    Type: String
    Tags:
    - {Key: clusterwright/cluster-id, Value: bxzv8h7bdrz8}
    - {Key: clusterwright/cluster-name, Value: dev}
    - {Key: cost-centre, Value: '4711'}
    - {Key: team, Value: platform}
- service: ec2
  parameters: {Action: AssociateRouteTable, RouteTableId: rtb-e67eba9860ec7e6fe, SubnetId: subnet-8401d29dac365ca6a, Version: '2016-11-15'}
  ids: {/associationId: rtbassoc-f0b710ecdb2336bc2}
- service: ec2
  parameters: {Action: CreateRoute, DestinationCidrBlock: 0.0.0.0/0, GatewayId: igw-e67982b84cf0e467a, RouteTableId: rtb-2ea958b31c26f44b6,
    Version: '2016-11-15'}
- service: ec2
  parameters: {Action: AssociateRouteTable, RouteTableId: rtb-2ea958b31c26f44b6, SubnetId: subnet-34ef56aab524982ba, Version: '2016-11-15'}
  ids: {/associationId: rtbassoc-024d26f1a16211bea}
- service: ec2
  parameters: {Action: AssociateRouteTable, RouteTableId: rtb-870f4c9df79fea22b, SubnetId: subnet-6c85e9f9165d7d7f5, Version: '2016-11-15'}
  ids: {/associationId: rtbassoc-a00e159f51458f004}
- service: ec2
  parameters: {Action: CreateNatGateway, AllocationId: eipalloc-8e083de812cc7ab11, ClientToken: terraform-20261229102037497800000004,
    ConnectivityType: public, SubnetId: subnet-34ef56aab524982ba, TagSpecification.1.ResourceType: natgateway, TagSpecification.1.Tag.1.Key: clusterwright/slot,
    TagSpecification.1.Tag.1.Value: nat-gateway/cluster-nat-us-west-2a, TagSpecification.1.Tag.2.Key: Name, TagSpecification.1.Tag.2.Value: dev/cluster-nat-us-west-2a,
    TagSpecification.1.Tag.3.Key: clusterwright/cluster-id, TagSpecification.1.Tag.3.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.4.Key: cost-centre,
    TagSpecification.1.Tag.4.Value: '4711', TagSpecification.1.Tag.5.Key: team, TagSpecification.1.Tag.5.Value: platform,
    TagSpecification.1.Tag.6.Key: clusterwright/cluster-name, TagSpecification.1.Tag.6.Value: dev, Version: '2016-11-15'}
  ids: {/natGateway/natGatewayId: nat-d7e368881b58516e2}
- service: ec2
  parameters: {Action: AssociateRouteTable, RouteTableId: rtb-2ea958b31c26f44b6, SubnetId: subnet-33c29492e7571cad6, Version: '2016-11-15'}
  ids: {/associationId: rtbassoc-b88e139a78b3981bb}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-1f83697ed15ea0e55, IpPermissions.1.FromPort: '6443', IpPermissions.1.IpProtocol: tcp,
    IpPermissions.1.IpRanges.1.CidrIp: 198.51.100.0/24, IpPermissions.1.ToPort: '6443', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: Name, TagSpecification.1.Tag.1.Value: dev/cluster-api-from-198.51.100.0/24, TagSpecification.1.Tag.2.Key: team,
    TagSpecification.1.Tag.2.Value: platform, TagSpecification.1.Tag.3.Key: cost-centre, TagSpecification.1.Tag.3.Value: '4711',
    TagSpecification.1.Tag.4.Key: clusterwright/slot, TagSpecification.1.Tag.4.Value: rule/cluster-api-from-198.51.100.0/24,
    TagSpecification.1.Tag.5.Key: clusterwright/cluster-name, TagSpecification.1.Tag.5.Value: dev, TagSpecification.1.Tag.6.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.6.Value: bxzv8h7bdrz8, Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-08f3e198690112db2}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupEgress, GroupId: sg-1f83697ed15ea0e55, IpPermissions.1.FromPort: '6443', IpPermissions.1.Groups.1.GroupId: sg-6cd906c2e4827ddd9,
    IpPermissions.1.IpProtocol: tcp, IpPermissions.1.ToPort: '6443', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: clusterwright/cluster-id, TagSpecification.1.Tag.1.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.2.Key: cost-centre,
    TagSpecification.1.Tag.2.Value: '4711', TagSpecification.1.Tag.3.Key: clusterwright/slot, TagSpecification.1.Tag.3.Value: rule/cluster-api-to-control-plane,
    TagSpecification.1.Tag.4.Key: clusterwright/cluster-name, TagSpecification.1.Tag.4.Value: dev, TagSpecification.1.Tag.5.Key: team,
    TagSpecification.1.Tag.5.Value: platform, TagSpecification.1.Tag.6.Key: Name, TagSpecification.1.Tag.6.Value: dev/cluster-api-to-control-plane,
    Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-f011643eab7b24579}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-6cd906c2e4827ddd9, IpPermissions.1.FromPort: '6443', IpPermissions.1.Groups.1.GroupId: sg-1f83697ed15ea0e55,
    IpPermissions.1.IpProtocol: tcp, IpPermissions.1.ToPort: '6443', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: team, TagSpecification.1.Tag.1.Value: platform, TagSpecification.1.Tag.2.Key: Name, TagSpecification.1.Tag.2.Value: dev/cluster-control-plane-api-from-balancer,
    TagSpecification.1.Tag.3.Key: clusterwright/cluster-id, TagSpecification.1.Tag.3.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.4.Key: cost-centre,
    TagSpecification.1.Tag.4.Value: '4711', TagSpecification.1.Tag.5.Key: clusterwright/slot, TagSpecification.1.Tag.5.Value: rule/cluster-control-plane-api-from-balancer,
    TagSpecification.1.Tag.6.Key: clusterwright/cluster-name, TagSpecification.1.Tag.6.Value: dev, Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-ac9fd1c39af1a94f6}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-6cd906c2e4827ddd9, IpPermissions.1.FromPort: '6443', IpPermissions.1.Groups.1.GroupId: sg-4ea8b545151a4f5c1,
    IpPermissions.1.IpProtocol: tcp, IpPermissions.1.ToPort: '6443', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: clusterwright/cluster-id, TagSpecification.1.Tag.1.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.2.Key: cost-centre,
    TagSpecification.1.Tag.2.Value: '4711', TagSpecification.1.Tag.3.Key: clusterwright/slot, TagSpecification.1.Tag.3.Value: rule/cluster-control-plane-api-from-nodes,
    TagSpecification.1.Tag.4.Key: clusterwright/cluster-name, TagSpecification.1.Tag.4.Value: dev, TagSpecification.1.Tag.5.Key: team,
    TagSpecification.1.Tag.5.Value: platform, TagSpecification.1.Tag.6.Key: Name, TagSpecification.1.Tag.6.Value: dev/cluster-control-plane-api-from-nodes,
    Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-a25f1c848c77ca739}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-6cd906c2e4827ddd9, IpPermissions.1.FromPort: '2379', IpPermissions.1.Groups.1.GroupId: sg-6cd906c2e4827ddd9,
    IpPermissions.1.IpProtocol: tcp, IpPermissions.1.ToPort: '2380', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: cost-centre, TagSpecification.1.Tag.1.Value: '4711', TagSpecification.1.Tag.2.Key: clusterwright/slot,
    TagSpecification.1.Tag.2.Value: rule/cluster-control-plane-etcd, TagSpecification.1.Tag.3.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.3.Value: dev, TagSpecification.1.Tag.4.Key: clusterwright/cluster-id, TagSpecification.1.Tag.4.Value: bxzv8h7bdrz8,
    TagSpecification.1.Tag.5.Key: Name, TagSpecification.1.Tag.5.Value: dev/cluster-control-plane-etcd, TagSpecification.1.Tag.6.Key: team,
    TagSpecification.1.Tag.6.Value: platform, Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-7e70734a6b9e765cb}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupEgress, GroupId: sg-4ea8b545151a4f5c1, IpPermissions.1.IpProtocol: '-1', IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0,
    TagSpecification.1.ResourceType: security-group-rule, TagSpecification.1.Tag.1.Key: clusterwright/slot, TagSpecification.1.Tag.1.Value: rule/cluster-node-outbound,
    TagSpecification.1.Tag.2.Key: clusterwright/cluster-name, TagSpecification.1.Tag.2.Value: dev, TagSpecification.1.Tag.3.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.3.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.4.Key: Name, TagSpecification.1.Tag.4.Value: dev/cluster-node-outbound,
    TagSpecification.1.Tag.5.Key: team, TagSpecification.1.Tag.5.Value: platform, TagSpecification.1.Tag.6.Key: cost-centre,
    TagSpecification.1.Tag.6.Value: '4711', Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-219d2ae7cd484f40f}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-4ea8b545151a4f5c1, IpPermissions.1.FromPort: '10250', IpPermissions.1.Groups.1.GroupId: sg-4ea8b545151a4f5c1,
    IpPermissions.1.IpProtocol: tcp, IpPermissions.1.ToPort: '10250', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: team, TagSpecification.1.Tag.1.Value: platform, TagSpecification.1.Tag.2.Key: Name, TagSpecification.1.Tag.2.Value: dev/cluster-node-kubelet,
    TagSpecification.1.Tag.3.Key: clusterwright/cluster-id, TagSpecification.1.Tag.3.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.4.Key: cost-centre,
    TagSpecification.1.Tag.4.Value: '4711', TagSpecification.1.Tag.5.Key: clusterwright/slot, TagSpecification.1.Tag.5.Value: rule/cluster-node-kubelet,
    TagSpecification.1.Tag.6.Key: clusterwright/cluster-name, TagSpecification.1.Tag.6.Value: dev, Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-c50ccc650c493cda2}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-4ea8b545151a4f5c1, IpPermissions.1.FromPort: '179', IpPermissions.1.Groups.1.GroupId: sg-4ea8b545151a4f5c1,
    IpPermissions.1.IpProtocol: tcp, IpPermissions.1.ToPort: '179', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: cost-centre, TagSpecification.1.Tag.1.Value: '4711', TagSpecification.1.Tag.2.Key: clusterwright/slot,
    TagSpecification.1.Tag.2.Value: rule/cluster-node-bgp, TagSpecification.1.Tag.3.Key: clusterwright/cluster-name, TagSpecification.1.Tag.3.Value: dev,
    TagSpecification.1.Tag.4.Key: clusterwright/cluster-id, TagSpecification.1.Tag.4.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.5.Key: Name,
    TagSpecification.1.Tag.5.Value: dev/cluster-node-bgp, TagSpecification.1.Tag.6.Key: team, TagSpecification.1.Tag.6.Value: platform,
    Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-0b989ec9d09ca69df}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-4ea8b545151a4f5c1, IpPermissions.1.Groups.1.GroupId: sg-4ea8b545151a4f5c1,
    IpPermissions.1.IpProtocol: '4', TagSpecification.1.ResourceType: security-group-rule, TagSpecification.1.Tag.1.Key: team,
    TagSpecification.1.Tag.1.Value: platform, TagSpecification.1.Tag.2.Key: cost-centre, TagSpecification.1.Tag.2.Value: '4711',
    TagSpecification.1.Tag.3.Key: clusterwright/slot, TagSpecification.1.Tag.3.Value: rule/cluster-node-ip-in-ip, TagSpecification.1.Tag.4.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.4.Value: dev, TagSpecification.1.Tag.5.Key: clusterwright/cluster-id, TagSpecification.1.Tag.5.Value: bxzv8h7bdrz8,
    TagSpecification.1.Tag.6.Key: Name, TagSpecification.1.Tag.6.Value: dev/cluster-node-ip-in-ip, Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-080c6576c50ba6dbc}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-1f83697ed15ea0e55, IpPermissions.1.FromPort: '6443', IpPermissions.1.IpProtocol: tcp,
    IpPermissions.1.IpRanges.1.CidrIp: 127.174.105.217/32, IpPermissions.1.ToPort: '6443', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: clusterwright/slot, TagSpecification.1.Tag.1.Value: rule/cluster-api-from-nat-us-west-2a,
    TagSpecification.1.Tag.2.Key: clusterwright/cluster-name, TagSpecification.1.Tag.2.Value: dev, TagSpecification.1.Tag.3.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.3.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.4.Key: Name, TagSpecification.1.Tag.4.Value: dev/cluster-api-from-nat-us-west-2a,
    TagSpecification.1.Tag.5.Key: team, TagSpecification.1.Tag.5.Value: platform, TagSpecification.1.Tag.6.Key: cost-centre,
    TagSpecification.1.Tag.6.Value: '4711', Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-73dc3ddcddbffcf27}
- service: elasticloadbalancing
  parameters: {Action: CreateLoadBalancer, Name: cw-dev-cluster-bxzv8h7bdrz8, SecurityGroups.member.1: sg-1f83697ed15ea0e55,
    Subnets.member.1: subnet-33c29492e7571cad6, Subnets.member.2: subnet-34ef56aab524982ba, Tags.member.1.Key: cost-centre,
    Tags.member.1.Value: '4711', Tags.member.2.Key: clusterwright/cluster-id, Tags.member.2.Value: bxzv8h7bdrz8, Tags.member.3.Key: clusterwright/slot,
    Tags.member.3.Value: balancer/cluster, Tags.member.4.Key: Name, Tags.member.4.Value: dev/cluster, Tags.member.5.Key: clusterwright/cluster-name,
    Tags.member.5.Value: dev, Tags.member.6.Key: team, Tags.member.6.Value: platform, Type: network, Version: '2015-12-01'}
  ids: {/CreateLoadBalancerResult/LoadBalancers/0/DNSName: cw-dev-cluster-bxzv8h7bdrz8-c53feefed15d3968.elb.invalid, /CreateLoadBalancerResult/LoadBalancers/0/LoadBalancerArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:loadbalancer/app/cw-dev-cluster-bxzv8h7bdrz8/c53feefed15d3968'}
- service: ec2
  parameters: {Action: CreateRoute, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: nat-d7e368881b58516e2, RouteTableId: rtb-e67eba9860ec7e6fe,
    Version: '2016-11-15'}
- service: ec2
  parameters: {Action: CreateRoute, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: nat-d7e368881b58516e2, RouteTableId: rtb-870f4c9df79fea22b,
    Version: '2016-11-15'}
- service: ssm
  target: AmazonSSM.PutParameter
  parameters:
    Name: /clusterwright/bxzv8h7bdrz8/receipts/408245293d88e731
    Value: 019409f8d3e1 0e27eca1ffa8 40685b7dfa69 42a125600737 5205a6429e9f 523bc81d4afd 54f7b0237f18 560547f2f551 60336b03919f
      7e0f541affa5 8f42f3612812 960717cf2f6a a1f47c7c1d03 b5c5748b25c7 b921d5a03a3f c0cfc0624ddc c5a36cb8ae36 dc5c9a92215d
      e0dec4898a56 eac3af4ca7ec
    Type: String
    Tags:
    - {Key: clusterwright/cluster-id, Value: bxzv8h7bdrz8}
    - {Key: clusterwright/cluster-name, Value: dev}
    - {Key: cost-centre, Value: '4711'}
    - {Key: team, Value: platform}
- service: ec2
  parameters: {Action: RunInstances, BlockDeviceMapping.1.DeviceName: /dev/sda1, BlockDeviceMapping.1.Ebs.DeleteOnTermination: 'true',
    BlockDeviceMapping.1.Ebs.Encrypted: 'true', BlockDeviceMapping.1.Ebs.VolumeSize: '50', BlockDeviceMapping.1.Ebs.VolumeType: gp3,
    ClientToken: terraform-20261229102043295900000005, CreditSpecification.CpuCredits: unlimited, DisableApiTermination: 'false',
    EbsOptimized: 'false', HibernationOptions.Configured: 'false', IamInstanceProfile.Name: cw-dev-cluster-control-plane-profile-bxzv8h7bdrz8,
    ImageId: ami-0a000000000000002, InstanceType: t3.large, MaxCount: '1', MetadataOptions.HttpEndpoint: enabled, MetadataOptions.HttpProtocolIpv6: disabled,
    MetadataOptions.HttpPutResponseHopLimit: '1', MetadataOptions.HttpTokens: required, MinCount: '1', Monitoring.Enabled: 'false',
    NetworkInterface.1.AssociatePublicIpAddress: 'false', NetworkInterface.1.DeviceIndex: '0', NetworkInterface.1.SecurityGroupId.1: sg-6cd906c2e4827ddd9,
    NetworkInterface.1.SecurityGroupId.2: sg-a35a6092b5bad8177, NetworkInterface.1.SecurityGroupId.3: sg-4ea8b545151a4f5c1,
    NetworkInterface.1.SubnetId: subnet-8401d29dac365ca6a, Placement.AvailabilityZone: '', TagSpecification.1.ResourceType: instance,
    TagSpecification.1.Tag.1.Key: kubernetes.io/cluster/clusterwright-bxzv8h7bdrz8, TagSpecification.1.Tag.1.Value: owned,
    TagSpecification.1.Tag.2.Key: Name, TagSpecification.1.Tag.2.Value: dev/cluster-control-plane-0, TagSpecification.1.Tag.3.Key: cost-centre,
    TagSpecification.1.Tag.3.Value: '4711', TagSpecification.1.Tag.4.Key: clusterwright/cluster-name, TagSpecification.1.Tag.4.Value: dev,
    TagSpecification.1.Tag.5.Key: team, TagSpecification.1.Tag.5.Value: platform, TagSpecification.1.Tag.6.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.6.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.7.Key: clusterwright/slot, TagSpecification.1.Tag.7.Value: instance/cluster-control-plane-0,
    UserData: I2Nsb3VkLWNvbmZpZwoic3NoX2F1dGhvcml6ZWRfa2V5cyI6Ci0gInNzaC1yc2EgQUFBQUIzTnphQzF5YzJFQUFBQURBUUFCQUFBQUFRQzcgb3BzQGV4YW1wbGUuY29tIgotICJzc2gtZWQyNTUxOSBBQUFBQzNOemFDMWxaREkxTlRFNUFBQUFJQT09IG9wc0BleGFtcGxlLmNvbSIKIndyaXRlX2ZpbGVzIjoKLSAicGF0aCI6ICIvZXRjL2NsdXN0ZXJ3cmlnaHQvZmV0Y2hfcGF5bG9hZC5weSIKICAicGVybWlzc2lvbnMiOiAiMDYwMCIKICAiY29udGVudCI6ICJcIlwiXCJSdW5zIG9uIHRoZSBtYWNoaW5lOiBmZXRjaGVzIGl0cyBjbG91ZC1jb25maWcgZnJvbSBTZWNyZXRzIE1hbmFnZXIsIGFuZCBhcHBsaWVzIGl0LlxuXG5TdG9jayBVYnVudHUgaGFzIG5vIEFXUyBjbGllbnQsIHNvIHRoaXMgdXNlcyBvbmx5IHdoYXQgY2xvdWQtaW5pdCBpdHNlbGYgbmVlZHMuXG5cIlwiXCJcblxuaW1wb3J0IGJhc2U2NFxuaW1wb3J0IGd6aXBcbmltcG9ydCBoYXNobGliXG5pbXBvcnQgaG1hY1xuaW1wb3J0IGpzb25cbmltcG9ydCBvc1xuaW1wb3J0IHN1YnByb2Nlc3NcbmltcG9ydCBzeXNcbmltcG9ydCB0aW1lXG5pbXBvcnQgdXJsbGliLnJlcXVlc3RcbmZyb20gcGF0aGxpYiBpbXBvcnQgUGF0aFxuXG5pbXBvcnQgeWFtbFxuXG5ERUFETElORV9TRUNPTkRTID0gNyAqIDI0ICogMzYwMCAgIyBhIHJ1biB0aGF0IGZhaWxlZCBhZnRlciB0aGUgbGF1bmNoIG1heSBiZSByZXN1bWVkIGRheXMgbGF0ZXJcbk1FVEFEQVRBID0gb3MuZW52aXJvbi5nZXQoXCJBV1NfRUMyX01FVEFEQVRBX1NFUlZJQ0VfRU5EUE9JTlRcIiwgXCJodHRwOi8vMTY5LjI1NC4xNjkuMjU0XCIpXG5cblxuZGVmIGNhbGwodXJsOiBzdHIsIG1ldGhvZDogc3RyLCBoZWFkZXJzOiBcImRpY3Rbc3RyLCBzdHJdXCIsIGJvZHk6IFwiYnl0ZXMgfCBOb25lXCIgPSBOb25lKSAtPiBzdHI6XG4gICAgd2l0aCB1cmxsaWIucmVxdWVzdC51cmxvcGVuKHVybGxpYi5yZXF1ZXN0LlJlcXVlc3QodXJsLCBib2R5LCBoZWFkZXJzLCBtZXRob2Q9bWV0aG9kKSwgdGltZW91dD0yMCkgYXMgcmVwbHk6XG4gICAgICAgIHJldHVybiBzdHIocmVwbHkucmVhZCgpLmRlY29kZSgpKVxuXG5cbmRlZiBtZXRhZGF0YShwYXRoOiBzdHIpIC0+IHN0cjpcbiAgICB0b2tlbiA9IGNhbGwoZlwie01FVEFEQVRBfS9sYXRlc3QvYXBpL3Rva2VuXCIsIFwiUFVUXCIsIHtcIlgtYXdzLWVjMi1tZXRhZGF0YS10b2tlbi10dGwtc2Vjb25kc1wiOiBcIjYwXCJ9KVxuICAgIHJldHVybiBjYWxsKGZcIntNRVRBREFUQX0vbGF0ZXN0L21ldGEtZGF0YS97cGF0aH1cIiwgXCJHRVRcIiwge1wiWC1hd3MtZWMyLW1ldGFkYXRhLXRva2VuXCI6IHRva2VufSkuc3RyaXAoKVxuXG5cbmRlZiByZWFkX3NlY3JldChyZWdpb246IHN0ciwgbmFtZTogc3RyKSAtPiBzdHI6XG4gICAgcm9sZSA9IGpzb24ubG9hZHMobWV0YWRhdGEoXCJpYW0vc2VjdXJpdHktY3JlZGVudGlhbHMvXCIgKyBtZXRhZGF0YShcImlhbS9zZWN1cml0eS1jcmVkZW50aWFscy9cIikpKVxuICAgIHVybCA9IG9zLmVudmlyb24uZ2V0KFwiQVdTX0VORFBPSU5UX1VSTFwiKSBvciBmXCJodHRwczovL3NlY3JldHNtYW5hZ2VyLntyZWdpb259LnttZXRhZGF0YSgnc2VydmljZXMvZG9tYWluJyl9XCJcbiAgICBib2R5ID0ganNvbi5kdW1wcyh7XCJTZWNyZXRJZFwiOiBuYW1lfSkuZW5jb2RlKClcbiAgICBub3cgPSB0aW1lLnN0cmZ0aW1lKFwiJVklbSVkVCVIJU0lU1pcIiwgdGltZS5nbXRpbWUoKSlcbiAgICBoZWFkZXJzID0geyAgIyBpbiB0aGUgb3JkZXIgdGhhdCB0aGUgc2lnbmF0dXJlIHdhbnRzXG4gICAgICAgIFwiY29udGVudC10eXBlXCI6IFwiYXBwbGljYXRpb24veC1hbXotanNvbi0xLjFcIixcbiAgICAgICAgXCJob3N0XCI6IHVybC5zcGxpdChcIi9cIilbMl0sXG4gICAgICAgIFwieC1hbXotZGF0ZVwiOiBub3csXG4gICAgICAgIFwieC1hbXotc2VjdXJpdHktdG9rZW5cIjogcm9sZVtcIlRva2VuXCJdLFxuICAgICAgICBcIngtYW16LXRhcmdldFwiOiBcInNlY3JldHNtYW5hZ2VyLkdldFNlY3JldFZhbHVlXCIsXG4gICAgfVxuICAgIHNpZ25lZCA9IFwiO1wiLmpvaW4oaGVhZGVycylcbiAgICBsaW5lcyA9IFwiXCIuam9pbihmXCJ7a2V5fTp7dmFsdWV9XFxuXCIgZm9yIGtleSwgdmFsdWUgaW4gaGVhZGVycy5pdGVtcygpKVxuICAgIHJlcXVlc3QgPSBmXCJQT1NUXFxuL1xcblxcbntsaW5lc31cXG57c2lnbmVkfVxcbntoYXNobGliLnNoYTI1Nihib2R5KS5oZXhkaWdlc3QoKX1cIlxuICAgIHNjb3BlID0gZlwie25vd1s6OF19L3tyZWdpb259L3NlY3JldHNtYW5hZ2VyL2F3czRfcmVxdWVzdFwiXG4gICAgdG9fc2lnbiA9IGZcIkFXUzQtSE1BQy1TSEEyNTZcXG57bm93fVxcbntzY29wZX1cXG57aGFzaGxpYi5zaGEyNTYocmVxdWVzdC5lbmNvZGUoKSkuaGV4ZGlnZXN0KCl9XCJcbiAgICBrZXkgPSAoXCJBV1M0XCIgKyByb2xlW1wiU2VjcmV0QWNjZXNzS2V5XCJdKS5lbmNvZGUoKVxuICAgIGZvciBwYXJ0IGluIFsqc2NvcGUuc3BsaXQoXCIvXCIpLCB0b19zaWduXTpcbiAgICAgICAga2V5ID0gaG1hYy5kaWdlc3Qoa2V5LCBwYXJ0LmVuY29kZSgpLCBcInNoYTI1NlwiKVxuICAgIGhlYWRlcnNbXCJhdXRob3JpemF0aW9uXCJdID0gKFxuICAgICAgICBmXCJBV1M0LUhNQUMtU0hBMjU2IENyZWRlbnRpYWw9e3JvbGVbJ0FjY2Vzc0tleUlkJ119L3tzY29wZX0sIFNpZ25lZEhlYWRlcnM9e3NpZ25lZH0sIFNpZ25hdHVyZT17a2V5LmhleCgpfVwiXG4gICAgKVxuICAgIHJldHVybiBzdHIoanNvbi5sb2FkcyhjYWxsKHVybCwgXCJQT1NUXCIsIGhlYWRlcnMsIGJvZHkpKVtcIlNlY3JldFN0cmluZ1wiXSlcblxuXG5kZWYgd2FpdF9mb3JfcGF5bG9hZChyZWdpb246IHN0ciwgcHJlZml4OiBzdHIpIC0+IHN0cjpcbiAgICBcIlwiXCJUaGUgcGF5bG9hZCBpcyB3cml0dGVuIG9ubHkgYWZ0ZXIgUHVsdW1pIGhhcyByZWNvcmRlZCB0aGlzIGluc3RhbmNlLlwiXCJcIlxuICAgIGJlZ2FuID0gdGltZS5tb25vdG9uaWMoKVxuICAgIHdoaWxlICh3YWl0ZWQgOj0gdGltZS5tb25vdG9uaWMoKSAtIGJlZ2FuKSA8IERFQURMSU5FX1NFQ09ORFM6XG4gICAgICAgIHRyeTpcbiAgICAgICAgICAgIHJldHVybiByZWFkX3NlY3JldChyZWdpb24sIHByZWZpeCArIG1ldGFkYXRhKFwiaW5zdGFuY2UtaWRcIikpXG4gICAgICAgIGV4Y2VwdCBPU0Vycm9yIGFzIGVycm9yOlxuICAgICAgICAgICAgcHJpbnQoZlwiY2x1c3RlcndyaWdodDogd2FpdGluZyBmb3IgdGhlIGJvb3QgcGF5bG9hZCAoe2Vycm9yfSlcIiwgZmx1c2g9VHJ1ZSlcbiAgICAgICAgICAgIHRpbWUuc2xlZXAoNSBpZiB3YWl0ZWQgPCA5MDAgZWxzZSA2MClcbiAgICBzeXMuZXhpdChcImNsdXN0ZXJ3cmlnaHQ6IG5vIGJvb3QgcGF5bG9hZCBjYW1lOyBydW4gYHB1bHVtaSB1cGAsIHRoZW4gdGhpcyBzY3JpcHQgYWdhaW5cIilcblxuXG5kZWYgbWFpbihyZWdpb246IHN0ciwgcHJlZml4OiBzdHIpIC0+IE5vbmU6XG4gICAgY29uZmlnID0geWFtbC5zYWZlX2xvYWQoZ3ppcC5kZWNvbXByZXNzKGJhc2U2NC5iNjRkZWNvZGUod2FpdF9mb3JfcGF5bG9hZChyZWdpb24sIHByZWZpeCkpKSlcbiAgICBmb3IgZmlsZSBpbiBjb25maWdbXCJ3cml0ZV9maWxlc1wiXTpcbiAgICAgICAgcGF0aCA9IFBhdGgoZmlsZVtcInBhdGhcIl0pXG4gICAgICAgIHBhdGgucGFyZW50Lm1rZGlyKHBhcmVudHM9VHJ1ZSwgZXhpc3Rfb2s9VHJ1ZSlcbiAgICAgICAgcGF0aC50b3VjaCgwbzYwMClcbiAgICAgICAgcGF0aC5jaG1vZChpbnQoZmlsZVtcInBlcm1pc3Npb25zXCJdLCA4KSlcbiAgICAgICAgcGF0aC53cml0ZV90ZXh0KGZpbGVbXCJjb250ZW50XCJdLCBlbmNvZGluZz1cInV0Zi04XCIpXG4gICAgZm9yIGNvbW1hbmQgaW4gY29uZmlnW1wicnVuY21kXCJdOlxuICAgICAgICBpZiBzdGF0dXMgOj0gc3VicHJvY2Vzcy5jYWxsKGNvbW1hbmQpOlxuICAgICAgICAgICAgc3lzLmV4aXQoc3RhdHVzKVxuXG5cbmlmIF9fbmFtZV9fID09IFwiX19tYWluX19cIjpcbiAgICBtYWluKCpzeXMuYXJndlsxOl0pXG4iCiJydW5jbWQiOgotIC0gInB5dGhvbjMiCiAgLSAiL2V0Yy9jbHVzdGVyd3JpZ2h0L2ZldGNoX3BheWxvYWQucHkiCiAgLSAidXMtd2VzdC0yIgogIC0gImNsdXN0ZXJ3cmlnaHQvYnh6djhoN2Jkcno4LyIK,
    Version: '2016-11-15'}
  ids: {/instancesSet/0/networkInterfaceSet/0/privateIpAddress: 10.0.0.4, /instancesSet/0/instanceId: i-3956bc1275d83b694,
    /instancesSet/0/blockDeviceMapping/0/ebs/volumeId: vol-2d48a76e351ee44bb, /instancesSet/0/networkInterfaceSet/0/networkInterfaceId: eni-d6b6ee88b73b4d4fa,
    /instancesSet/0/privateDnsName: ip-10-0-0-4.us-west-2.compute.internal}
- service: ec2
  parameters: {Action: RunInstances, BlockDeviceMapping.1.DeviceName: /dev/sda1, BlockDeviceMapping.1.Ebs.DeleteOnTermination: 'true',
    BlockDeviceMapping.1.Ebs.Encrypted: 'true', BlockDeviceMapping.1.Ebs.VolumeSize: '50', BlockDeviceMapping.1.Ebs.VolumeType: gp3,
    ClientToken: terraform-20261229102043929900000006, CreditSpecification.CpuCredits: unlimited, DisableApiTermination: 'false',
    EbsOptimized: 'false', HibernationOptions.Configured: 'false', IamInstanceProfile.Name: cw-dev-cluster-worker-profile-bxzv8h7bdrz8,
    ImageId: ami-0a000000000000002, InstanceType: t3.large, MaxCount: '1', MetadataOptions.HttpEndpoint: enabled, MetadataOptions.HttpProtocolIpv6: disabled,
    MetadataOptions.HttpPutResponseHopLimit: '1', MetadataOptions.HttpTokens: required, MinCount: '1', Monitoring.Enabled: 'false',
    NetworkInterface.1.AssociatePublicIpAddress: 'false', NetworkInterface.1.DeviceIndex: '0', NetworkInterface.1.SecurityGroupId.1: sg-a35a6092b5bad8177,
    NetworkInterface.1.SecurityGroupId.2: sg-4ea8b545151a4f5c1, NetworkInterface.1.SubnetId: subnet-6c85e9f9165d7d7f5, Placement.AvailabilityZone: '',
    TagSpecification.1.ResourceType: instance, TagSpecification.1.Tag.1.Key: clusterwright/slot, TagSpecification.1.Tag.1.Value: instance/cluster-general-1,
    TagSpecification.1.Tag.2.Key: cost-centre, TagSpecification.1.Tag.2.Value: '4711', TagSpecification.1.Tag.3.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.3.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.4.Key: kubernetes.io/cluster/clusterwright-bxzv8h7bdrz8,
    TagSpecification.1.Tag.4.Value: owned, TagSpecification.1.Tag.5.Key: team, TagSpecification.1.Tag.5.Value: platform, TagSpecification.1.Tag.6.Key: Name,
    TagSpecification.1.Tag.6.Value: dev/cluster-general-1, TagSpecification.1.Tag.7.Key: clusterwright/cluster-name, TagSpecification.1.Tag.7.Value: dev,
    UserData: I2Nsb3VkLWNvbmZpZwoic3NoX2F1dGhvcml6ZWRfa2V5cyI6Ci0gInNzaC1yc2EgQUFBQUIzTnphQzF5YzJFQUFBQURBUUFCQUFBQUFRQzcgb3BzQGV4YW1wbGUuY29tIgotICJzc2gtZWQyNTUxOSBBQUFBQzNOemFDMWxaREkxTlRFNUFBQUFJQT09IG9wc0BleGFtcGxlLmNvbSIKIndyaXRlX2ZpbGVzIjoKLSAicGF0aCI6ICIvZXRjL2NsdXN0ZXJ3cmlnaHQvZmV0Y2hfcGF5bG9hZC5weSIKICAicGVybWlzc2lvbnMiOiAiMDYwMCIKICAiY29udGVudCI6ICJcIlwiXCJSdW5zIG9uIHRoZSBtYWNoaW5lOiBmZXRjaGVzIGl0cyBjbG91ZC1jb25maWcgZnJvbSBTZWNyZXRzIE1hbmFnZXIsIGFuZCBhcHBsaWVzIGl0LlxuXG5TdG9jayBVYnVudHUgaGFzIG5vIEFXUyBjbGllbnQsIHNvIHRoaXMgdXNlcyBvbmx5IHdoYXQgY2xvdWQtaW5pdCBpdHNlbGYgbmVlZHMuXG5cIlwiXCJcblxuaW1wb3J0IGJhc2U2NFxuaW1wb3J0IGd6aXBcbmltcG9ydCBoYXNobGliXG5pbXBvcnQgaG1hY1xuaW1wb3J0IGpzb25cbmltcG9ydCBvc1xuaW1wb3J0IHN1YnByb2Nlc3NcbmltcG9ydCBzeXNcbmltcG9ydCB0aW1lXG5pbXBvcnQgdXJsbGliLnJlcXVlc3RcbmZyb20gcGF0aGxpYiBpbXBvcnQgUGF0aFxuXG5pbXBvcnQgeWFtbFxuXG5ERUFETElORV9TRUNPTkRTID0gNyAqIDI0ICogMzYwMCAgIyBhIHJ1biB0aGF0IGZhaWxlZCBhZnRlciB0aGUgbGF1bmNoIG1heSBiZSByZXN1bWVkIGRheXMgbGF0ZXJcbk1FVEFEQVRBID0gb3MuZW52aXJvbi5nZXQoXCJBV1NfRUMyX01FVEFEQVRBX1NFUlZJQ0VfRU5EUE9JTlRcIiwgXCJodHRwOi8vMTY5LjI1NC4xNjkuMjU0XCIpXG5cblxuZGVmIGNhbGwodXJsOiBzdHIsIG1ldGhvZDogc3RyLCBoZWFkZXJzOiBcImRpY3Rbc3RyLCBzdHJdXCIsIGJvZHk6IFwiYnl0ZXMgfCBOb25lXCIgPSBOb25lKSAtPiBzdHI6XG4gICAgd2l0aCB1cmxsaWIucmVxdWVzdC51cmxvcGVuKHVybGxpYi5yZXF1ZXN0LlJlcXVlc3QodXJsLCBib2R5LCBoZWFkZXJzLCBtZXRob2Q9bWV0aG9kKSwgdGltZW91dD0yMCkgYXMgcmVwbHk6XG4gICAgICAgIHJldHVybiBzdHIocmVwbHkucmVhZCgpLmRlY29kZSgpKVxuXG5cbmRlZiBtZXRhZGF0YShwYXRoOiBzdHIpIC0+IHN0cjpcbiAgICB0b2tlbiA9IGNhbGwoZlwie01FVEFEQVRBfS9sYXRlc3QvYXBpL3Rva2VuXCIsIFwiUFVUXCIsIHtcIlgtYXdzLWVjMi1tZXRhZGF0YS10b2tlbi10dGwtc2Vjb25kc1wiOiBcIjYwXCJ9KVxuICAgIHJldHVybiBjYWxsKGZcIntNRVRBREFUQX0vbGF0ZXN0L21ldGEtZGF0YS97cGF0aH1cIiwgXCJHRVRcIiwge1wiWC1hd3MtZWMyLW1ldGFkYXRhLXRva2VuXCI6IHRva2VufSkuc3RyaXAoKVxuXG5cbmRlZiByZWFkX3NlY3JldChyZWdpb246IHN0ciwgbmFtZTogc3RyKSAtPiBzdHI6XG4gICAgcm9sZSA9IGpzb24ubG9hZHMobWV0YWRhdGEoXCJpYW0vc2VjdXJpdHktY3JlZGVudGlhbHMvXCIgKyBtZXRhZGF0YShcImlhbS9zZWN1cml0eS1jcmVkZW50aWFscy9cIikpKVxuICAgIHVybCA9IG9zLmVudmlyb24uZ2V0KFwiQVdTX0VORFBPSU5UX1VSTFwiKSBvciBmXCJodHRwczovL3NlY3JldHNtYW5hZ2VyLntyZWdpb259LnttZXRhZGF0YSgnc2VydmljZXMvZG9tYWluJyl9XCJcbiAgICBib2R5ID0ganNvbi5kdW1wcyh7XCJTZWNyZXRJZFwiOiBuYW1lfSkuZW5jb2RlKClcbiAgICBub3cgPSB0aW1lLnN0cmZ0aW1lKFwiJVklbSVkVCVIJU0lU1pcIiwgdGltZS5nbXRpbWUoKSlcbiAgICBoZWFkZXJzID0geyAgIyBpbiB0aGUgb3JkZXIgdGhhdCB0aGUgc2lnbmF0dXJlIHdhbnRzXG4gICAgICAgIFwiY29udGVudC10eXBlXCI6IFwiYXBwbGljYXRpb24veC1hbXotanNvbi0xLjFcIixcbiAgICAgICAgXCJob3N0XCI6IHVybC5zcGxpdChcIi9cIilbMl0sXG4gICAgICAgIFwieC1hbXotZGF0ZVwiOiBub3csXG4gICAgICAgIFwieC1hbXotc2VjdXJpdHktdG9rZW5cIjogcm9sZVtcIlRva2VuXCJdLFxuICAgICAgICBcIngtYW16LXRhcmdldFwiOiBcInNlY3JldHNtYW5hZ2VyLkdldFNlY3JldFZhbHVlXCIsXG4gICAgfVxuICAgIHNpZ25lZCA9IFwiO1wiLmpvaW4oaGVhZGVycylcbiAgICBsaW5lcyA9IFwiXCIuam9pbihmXCJ7a2V5fTp7dmFsdWV9XFxuXCIgZm9yIGtleSwgdmFsdWUgaW4gaGVhZGVycy5pdGVtcygpKVxuICAgIHJlcXVlc3QgPSBmXCJQT1NUXFxuL1xcblxcbntsaW5lc31cXG57c2lnbmVkfVxcbntoYXNobGliLnNoYTI1Nihib2R5KS5oZXhkaWdlc3QoKX1cIlxuICAgIHNjb3BlID0gZlwie25vd1s6OF19L3tyZWdpb259L3NlY3JldHNtYW5hZ2VyL2F3czRfcmVxdWVzdFwiXG4gICAgdG9fc2lnbiA9IGZcIkFXUzQtSE1BQy1TSEEyNTZcXG57bm93fVxcbntzY29wZX1cXG57aGFzaGxpYi5zaGEyNTYocmVxdWVzdC5lbmNvZGUoKSkuaGV4ZGlnZXN0KCl9XCJcbiAgICBrZXkgPSAoXCJBV1M0XCIgKyByb2xlW1wiU2VjcmV0QWNjZXNzS2V5XCJdKS5lbmNvZGUoKVxuICAgIGZvciBwYXJ0IGluIFsqc2NvcGUuc3BsaXQoXCIvXCIpLCB0b19zaWduXTpcbiAgICAgICAga2V5ID0gaG1hYy5kaWdlc3Qoa2V5LCBwYXJ0LmVuY29kZSgpLCBcInNoYTI1NlwiKVxuICAgIGhlYWRlcnNbXCJhdXRob3JpemF0aW9uXCJdID0gKFxuICAgICAgICBmXCJBV1M0LUhNQUMtU0hBMjU2IENyZWRlbnRpYWw9e3JvbGVbJ0FjY2Vzc0tleUlkJ119L3tzY29wZX0sIFNpZ25lZEhlYWRlcnM9e3NpZ25lZH0sIFNpZ25hdHVyZT17a2V5LmhleCgpfVwiXG4gICAgKVxuICAgIHJldHVybiBzdHIoanNvbi5sb2FkcyhjYWxsKHVybCwgXCJQT1NUXCIsIGhlYWRlcnMsIGJvZHkpKVtcIlNlY3JldFN0cmluZ1wiXSlcblxuXG5kZWYgd2FpdF9mb3JfcGF5bG9hZChyZWdpb246IHN0ciwgcHJlZml4OiBzdHIpIC0+IHN0cjpcbiAgICBcIlwiXCJUaGUgcGF5bG9hZCBpcyB3cml0dGVuIG9ubHkgYWZ0ZXIgUHVsdW1pIGhhcyByZWNvcmRlZCB0aGlzIGluc3RhbmNlLlwiXCJcIlxuICAgIGJlZ2FuID0gdGltZS5tb25vdG9uaWMoKVxuICAgIHdoaWxlICh3YWl0ZWQgOj0gdGltZS5tb25vdG9uaWMoKSAtIGJlZ2FuKSA8IERFQURMSU5FX1NFQ09ORFM6XG4gICAgICAgIHRyeTpcbiAgICAgICAgICAgIHJldHVybiByZWFkX3NlY3JldChyZWdpb24sIHByZWZpeCArIG1ldGFkYXRhKFwiaW5zdGFuY2UtaWRcIikpXG4gICAgICAgIGV4Y2VwdCBPU0Vycm9yIGFzIGVycm9yOlxuICAgICAgICAgICAgcHJpbnQoZlwiY2x1c3RlcndyaWdodDogd2FpdGluZyBmb3IgdGhlIGJvb3QgcGF5bG9hZCAoe2Vycm9yfSlcIiwgZmx1c2g9VHJ1ZSlcbiAgICAgICAgICAgIHRpbWUuc2xlZXAoNSBpZiB3YWl0ZWQgPCA5MDAgZWxzZSA2MClcbiAgICBzeXMuZXhpdChcImNsdXN0ZXJ3cmlnaHQ6IG5vIGJvb3QgcGF5bG9hZCBjYW1lOyBydW4gYHB1bHVtaSB1cGAsIHRoZW4gdGhpcyBzY3JpcHQgYWdhaW5cIilcblxuXG5kZWYgbWFpbihyZWdpb246IHN0ciwgcHJlZml4OiBzdHIpIC0+IE5vbmU6XG4gICAgY29uZmlnID0geWFtbC5zYWZlX2xvYWQoZ3ppcC5kZWNvbXByZXNzKGJhc2U2NC5iNjRkZWNvZGUod2FpdF9mb3JfcGF5bG9hZChyZWdpb24sIHByZWZpeCkpKSlcbiAgICBmb3IgZmlsZSBpbiBjb25maWdbXCJ3cml0ZV9maWxlc1wiXTpcbiAgICAgICAgcGF0aCA9IFBhdGgoZmlsZVtcInBhdGhcIl0pXG4gICAgICAgIHBhdGgucGFyZW50Lm1rZGlyKHBhcmVudHM9VHJ1ZSwgZXhpc3Rfb2s9VHJ1ZSlcbiAgICAgICAgcGF0aC50b3VjaCgwbzYwMClcbiAgICAgICAgcGF0aC5jaG1vZChpbnQoZmlsZVtcInBlcm1pc3Npb25zXCJdLCA4KSlcbiAgICAgICAgcGF0aC53cml0ZV90ZXh0KGZpbGVbXCJjb250ZW50XCJdLCBlbmNvZGluZz1cInV0Zi04XCIpXG4gICAgZm9yIGNvbW1hbmQgaW4gY29uZmlnW1wicnVuY21kXCJdOlxuICAgICAgICBpZiBzdGF0dXMgOj0gc3VicHJvY2Vzcy5jYWxsKGNvbW1hbmQpOlxuICAgICAgICAgICAgc3lzLmV4aXQoc3RhdHVzKVxuXG5cbmlmIF9fbmFtZV9fID09IFwiX19tYWluX19cIjpcbiAgICBtYWluKCpzeXMuYXJndlsxOl0pXG4iCiJydW5jbWQiOgotIC0gInB5dGhvbjMiCiAgLSAiL2V0Yy9jbHVzdGVyd3JpZ2h0L2ZldGNoX3BheWxvYWQucHkiCiAgLSAidXMtd2VzdC0yIgogIC0gImNsdXN0ZXJ3cmlnaHQvYnh6djhoN2Jkcno4LyIK,
    Version: '2016-11-15'}
  ids: {/instancesSet/0/networkInterfaceSet/0/privateIpAddress: 10.0.32.4, /instancesSet/0/instanceId: i-33f78bb01baadc0c8,
    /instancesSet/0/blockDeviceMapping/0/ebs/volumeId: vol-a9b8296b480591fd5, /instancesSet/0/networkInterfaceSet/0/networkInterfaceId: eni-012fcc4e3ff122f73,
    /instancesSet/0/privateDnsName: ip-10-0-32-4.us-west-2.compute.internal}
- service: ec2
  parameters: {Action: RunInstances, BlockDeviceMapping.1.DeviceName: /dev/sda1, BlockDeviceMapping.1.Ebs.DeleteOnTermination: 'true',
    BlockDeviceMapping.1.Ebs.Encrypted: 'true', BlockDeviceMapping.1.Ebs.VolumeSize: '50', BlockDeviceMapping.1.Ebs.VolumeType: gp3,
    ClientToken: terraform-20261229102043945800000007, CreditSpecification.CpuCredits: unlimited, DisableApiTermination: 'false',
    EbsOptimized: 'false', HibernationOptions.Configured: 'false', IamInstanceProfile.Name: cw-dev-cluster-worker-profile-bxzv8h7bdrz8,
    ImageId: ami-0a000000000000002, InstanceType: t3.large, MaxCount: '1', MetadataOptions.HttpEndpoint: enabled, MetadataOptions.HttpProtocolIpv6: disabled,
    MetadataOptions.HttpPutResponseHopLimit: '1', MetadataOptions.HttpTokens: required, MinCount: '1', Monitoring.Enabled: 'false',
    NetworkInterface.1.AssociatePublicIpAddress: 'false', NetworkInterface.1.DeviceIndex: '0', NetworkInterface.1.SecurityGroupId.1: sg-a35a6092b5bad8177,
    NetworkInterface.1.SecurityGroupId.2: sg-4ea8b545151a4f5c1, NetworkInterface.1.SubnetId: subnet-8401d29dac365ca6a, Placement.AvailabilityZone: '',
    TagSpecification.1.ResourceType: instance, TagSpecification.1.Tag.1.Key: Name, TagSpecification.1.Tag.1.Value: dev/cluster-general-0,
    TagSpecification.1.Tag.2.Key: clusterwright/slot, TagSpecification.1.Tag.2.Value: instance/cluster-general-0, TagSpecification.1.Tag.3.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.3.Value: bxzv8h7bdrz8, TagSpecification.1.Tag.4.Key: kubernetes.io/cluster/clusterwright-bxzv8h7bdrz8,
    TagSpecification.1.Tag.4.Value: owned, TagSpecification.1.Tag.5.Key: clusterwright/cluster-name, TagSpecification.1.Tag.5.Value: dev,
    TagSpecification.1.Tag.6.Key: team, TagSpecification.1.Tag.6.Value: platform, TagSpecification.1.Tag.7.Key: cost-centre,
    TagSpecification.1.Tag.7.Value: '4711', UserData: I2Nsb3VkLWNvbmZpZwoic3NoX2F1dGhvcml6ZWRfa2V5cyI6Ci0gInNzaC1yc2EgQUFBQUIzTnphQzF5YzJFQUFBQURBUUFCQUFBQUFRQzcgb3BzQGV4YW1wbGUuY29tIgotICJzc2gtZWQyNTUxOSBBQUFBQzNOemFDMWxaREkxTlRFNUFBQUFJQT09IG9wc0BleGFtcGxlLmNvbSIKIndyaXRlX2ZpbGVzIjoKLSAicGF0aCI6ICIvZXRjL2NsdXN0ZXJ3cmlnaHQvZmV0Y2hfcGF5bG9hZC5weSIKICAicGVybWlzc2lvbnMiOiAiMDYwMCIKICAiY29udGVudCI6ICJcIlwiXCJSdW5zIG9uIHRoZSBtYWNoaW5lOiBmZXRjaGVzIGl0cyBjbG91ZC1jb25maWcgZnJvbSBTZWNyZXRzIE1hbmFnZXIsIGFuZCBhcHBsaWVzIGl0LlxuXG5TdG9jayBVYnVudHUgaGFzIG5vIEFXUyBjbGllbnQsIHNvIHRoaXMgdXNlcyBvbmx5IHdoYXQgY2xvdWQtaW5pdCBpdHNlbGYgbmVlZHMuXG5cIlwiXCJcblxuaW1wb3J0IGJhc2U2NFxuaW1wb3J0IGd6aXBcbmltcG9ydCBoYXNobGliXG5pbXBvcnQgaG1hY1xuaW1wb3J0IGpzb25cbmltcG9ydCBvc1xuaW1wb3J0IHN1YnByb2Nlc3NcbmltcG9ydCBzeXNcbmltcG9ydCB0aW1lXG5pbXBvcnQgdXJsbGliLnJlcXVlc3RcbmZyb20gcGF0aGxpYiBpbXBvcnQgUGF0aFxuXG5pbXBvcnQgeWFtbFxuXG5ERUFETElORV9TRUNPTkRTID0gNyAqIDI0ICogMzYwMCAgIyBhIHJ1biB0aGF0IGZhaWxlZCBhZnRlciB0aGUgbGF1bmNoIG1heSBiZSByZXN1bWVkIGRheXMgbGF0ZXJcbk1FVEFEQVRBID0gb3MuZW52aXJvbi5nZXQoXCJBV1NfRUMyX01FVEFEQVRBX1NFUlZJQ0VfRU5EUE9JTlRcIiwgXCJodHRwOi8vMTY5LjI1NC4xNjkuMjU0XCIpXG5cblxuZGVmIGNhbGwodXJsOiBzdHIsIG1ldGhvZDogc3RyLCBoZWFkZXJzOiBcImRpY3Rbc3RyLCBzdHJdXCIsIGJvZHk6IFwiYnl0ZXMgfCBOb25lXCIgPSBOb25lKSAtPiBzdHI6XG4gICAgd2l0aCB1cmxsaWIucmVxdWVzdC51cmxvcGVuKHVybGxpYi5yZXF1ZXN0LlJlcXVlc3QodXJsLCBib2R5LCBoZWFkZXJzLCBtZXRob2Q9bWV0aG9kKSwgdGltZW91dD0yMCkgYXMgcmVwbHk6XG4gICAgICAgIHJldHVybiBzdHIocmVwbHkucmVhZCgpLmRlY29kZSgpKVxuXG5cbmRlZiBtZXRhZGF0YShwYXRoOiBzdHIpIC0+IHN0cjpcbiAgICB0b2tlbiA9IGNhbGwoZlwie01FVEFEQVRBfS9sYXRlc3QvYXBpL3Rva2VuXCIsIFwiUFVUXCIsIHtcIlgtYXdzLWVjMi1tZXRhZGF0YS10b2tlbi10dGwtc2Vjb25kc1wiOiBcIjYwXCJ9KVxuICAgIHJldHVybiBjYWxsKGZcIntNRVRBREFUQX0vbGF0ZXN0L21ldGEtZGF0YS97cGF0aH1cIiwgXCJHRVRcIiwge1wiWC1hd3MtZWMyLW1ldGFkYXRhLXRva2VuXCI6IHRva2VufSkuc3RyaXAoKVxuXG5cbmRlZiByZWFkX3NlY3JldChyZWdpb246IHN0ciwgbmFtZTogc3RyKSAtPiBzdHI6XG4gICAgcm9sZSA9IGpzb24ubG9hZHMobWV0YWRhdGEoXCJpYW0vc2VjdXJpdHktY3JlZGVudGlhbHMvXCIgKyBtZXRhZGF0YShcImlhbS9zZWN1cml0eS1jcmVkZW50aWFscy9cIikpKVxuICAgIHVybCA9IG9zLmVudmlyb24uZ2V0KFwiQVdTX0VORFBPSU5UX1VSTFwiKSBvciBmXCJodHRwczovL3NlY3JldHNtYW5hZ2VyLntyZWdpb259LnttZXRhZGF0YSgnc2VydmljZXMvZG9tYWluJyl9XCJcbiAgICBib2R5ID0ganNvbi5kdW1wcyh7XCJTZWNyZXRJZFwiOiBuYW1lfSkuZW5jb2RlKClcbiAgICBub3cgPSB0aW1lLnN0cmZ0aW1lKFwiJVklbSVkVCVIJU0lU1pcIiwgdGltZS5nbXRpbWUoKSlcbiAgICBoZWFkZXJzID0geyAgIyBpbiB0aGUgb3JkZXIgdGhhdCB0aGUgc2lnbmF0dXJlIHdhbnRzXG4gICAgICAgIFwiY29udGVudC10eXBlXCI6IFwiYXBwbGljYXRpb24veC1hbXotanNvbi0xLjFcIixcbiAgICAgICAgXCJob3N0XCI6IHVybC5zcGxpdChcIi9cIilbMl0sXG4gICAgICAgIFwieC1hbXotZGF0ZVwiOiBub3csXG4gICAgICAgIFwieC1hbXotc2VjdXJpdHktdG9rZW5cIjogcm9sZVtcIlRva2VuXCJdLFxuICAgICAgICBcIngtYW16LXRhcmdldFwiOiBcInNlY3JldHNtYW5hZ2VyLkdldFNlY3JldFZhbHVlXCIsXG4gICAgfVxuICAgIHNpZ25lZCA9IFwiO1wiLmpvaW4oaGVhZGVycylcbiAgICBsaW5lcyA9IFwiXCIuam9pbihmXCJ7a2V5fTp7dmFsdWV9XFxuXCIgZm9yIGtleSwgdmFsdWUgaW4gaGVhZGVycy5pdGVtcygpKVxuICAgIHJlcXVlc3QgPSBmXCJQT1NUXFxuL1xcblxcbntsaW5lc31cXG57c2lnbmVkfVxcbntoYXNobGliLnNoYTI1Nihib2R5KS5oZXhkaWdlc3QoKX1cIlxuICAgIHNjb3BlID0gZlwie25vd1s6OF19L3tyZWdpb259L3NlY3JldHNtYW5hZ2VyL2F3czRfcmVxdWVzdFwiXG4gICAgdG9fc2lnbiA9IGZcIkFXUzQtSE1BQy1TSEEyNTZcXG57bm93fVxcbntzY29wZX1cXG57aGFzaGxpYi5zaGEyNTYocmVxdWVzdC5lbmNvZGUoKSkuaGV4ZGlnZXN0KCl9XCJcbiAgICBrZXkgPSAoXCJBV1M0XCIgKyByb2xlW1wiU2VjcmV0QWNjZXNzS2V5XCJdKS5lbmNvZGUoKVxuICAgIGZvciBwYXJ0IGluIFsqc2NvcGUuc3BsaXQoXCIvXCIpLCB0b19zaWduXTpcbiAgICAgICAga2V5ID0gaG1hYy5kaWdlc3Qoa2V5LCBwYXJ0LmVuY29kZSgpLCBcInNoYTI1NlwiKVxuICAgIGhlYWRlcnNbXCJhdXRob3JpemF0aW9uXCJdID0gKFxuICAgICAgICBmXCJBV1M0LUhNQUMtU0hBMjU2IENyZWRlbnRpYWw9e3JvbGVbJ0FjY2Vzc0tleUlkJ119L3tzY29wZX0sIFNpZ25lZEhlYWRlcnM9e3NpZ25lZH0sIFNpZ25hdHVyZT17a2V5LmhleCgpfVwiXG4gICAgKVxuICAgIHJldHVybiBzdHIoanNvbi5sb2FkcyhjYWxsKHVybCwgXCJQT1NUXCIsIGhlYWRlcnMsIGJvZHkpKVtcIlNlY3JldFN0cmluZ1wiXSlcblxuXG5kZWYgd2FpdF9mb3JfcGF5bG9hZChyZWdpb246IHN0ciwgcHJlZml4OiBzdHIpIC0+IHN0cjpcbiAgICBcIlwiXCJUaGUgcGF5bG9hZCBpcyB3cml0dGVuIG9ubHkgYWZ0ZXIgUHVsdW1pIGhhcyByZWNvcmRlZCB0aGlzIGluc3RhbmNlLlwiXCJcIlxuICAgIGJlZ2FuID0gdGltZS5tb25vdG9uaWMoKVxuICAgIHdoaWxlICh3YWl0ZWQgOj0gdGltZS5tb25vdG9uaWMoKSAtIGJlZ2FuKSA8IERFQURMSU5FX1NFQ09ORFM6XG4gICAgICAgIHRyeTpcbiAgICAgICAgICAgIHJldHVybiByZWFkX3NlY3JldChyZWdpb24sIHByZWZpeCArIG1ldGFkYXRhKFwiaW5zdGFuY2UtaWRcIikpXG4gICAgICAgIGV4Y2VwdCBPU0Vycm9yIGFzIGVycm9yOlxuICAgICAgICAgICAgcHJpbnQoZlwiY2x1c3RlcndyaWdodDogd2FpdGluZyBmb3IgdGhlIGJvb3QgcGF5bG9hZCAoe2Vycm9yfSlcIiwgZmx1c2g9VHJ1ZSlcbiAgICAgICAgICAgIHRpbWUuc2xlZXAoNSBpZiB3YWl0ZWQgPCA5MDAgZWxzZSA2MClcbiAgICBzeXMuZXhpdChcImNsdXN0ZXJ3cmlnaHQ6IG5vIGJvb3QgcGF5bG9hZCBjYW1lOyBydW4gYHB1bHVtaSB1cGAsIHRoZW4gdGhpcyBzY3JpcHQgYWdhaW5cIilcblxuXG5kZWYgbWFpbihyZWdpb246IHN0ciwgcHJlZml4OiBzdHIpIC0+IE5vbmU6XG4gICAgY29uZmlnID0geWFtbC5zYWZlX2xvYWQoZ3ppcC5kZWNvbXByZXNzKGJhc2U2NC5iNjRkZWNvZGUod2FpdF9mb3JfcGF5bG9hZChyZWdpb24sIHByZWZpeCkpKSlcbiAgICBmb3IgZmlsZSBpbiBjb25maWdbXCJ3cml0ZV9maWxlc1wiXTpcbiAgICAgICAgcGF0aCA9IFBhdGgoZmlsZVtcInBhdGhcIl0pXG4gICAgICAgIHBhdGgucGFyZW50Lm1rZGlyKHBhcmVudHM9VHJ1ZSwgZXhpc3Rfb2s9VHJ1ZSlcbiAgICAgICAgcGF0aC50b3VjaCgwbzYwMClcbiAgICAgICAgcGF0aC5jaG1vZChpbnQoZmlsZVtcInBlcm1pc3Npb25zXCJdLCA4KSlcbiAgICAgICAgcGF0aC53cml0ZV90ZXh0KGZpbGVbXCJjb250ZW50XCJdLCBlbmNvZGluZz1cInV0Zi04XCIpXG4gICAgZm9yIGNvbW1hbmQgaW4gY29uZmlnW1wicnVuY21kXCJdOlxuICAgICAgICBpZiBzdGF0dXMgOj0gc3VicHJvY2Vzcy5jYWxsKGNvbW1hbmQpOlxuICAgICAgICAgICAgc3lzLmV4aXQoc3RhdHVzKVxuXG5cbmlmIF9fbmFtZV9fID09IFwiX19tYWluX19cIjpcbiAgICBtYWluKCpzeXMuYXJndlsxOl0pXG4iCiJydW5jbWQiOgotIC0gInB5dGhvbjMiCiAgLSAiL2V0Yy9jbHVzdGVyd3JpZ2h0L2ZldGNoX3BheWxvYWQucHkiCiAgLSAidXMtd2VzdC0yIgogIC0gImNsdXN0ZXJ3cmlnaHQvYnh6djhoN2Jkcno4LyIK,
    Version: '2016-11-15'}
  ids: {/instancesSet/0/networkInterfaceSet/0/privateIpAddress: 10.0.0.5, /instancesSet/0/instanceId: i-b091b0ff8dd7664c9,
    /instancesSet/0/blockDeviceMapping/0/ebs/volumeId: vol-59bf31ccd7551d040, /instancesSet/0/networkInterfaceSet/0/networkInterfaceId: eni-d8d90f3cc7903040f,
    /instancesSet/0/privateDnsName: ip-10-0-0-5.us-west-2.compute.internal}
- service: ec2
  parameters: {Action: CreateTags, ResourceId.1: vol-2d48a76e351ee44bb, Tag.1.Key: clusterwright/cluster-id, Tag.1.Value: bxzv8h7bdrz8,
    Tag.2.Key: Name, Tag.2.Value: dev/cluster-control-plane-0, Tag.3.Key: team, Tag.3.Value: platform, Tag.4.Key: cost-centre,
    Tag.4.Value: '4711', Tag.5.Key: clusterwright/cluster-name, Tag.5.Value: dev, Version: '2016-11-15'}
- service: ec2
  parameters: {Action: CreateTags, ResourceId.1: vol-a9b8296b480591fd5, Tag.1.Key: clusterwright/cluster-id, Tag.1.Value: bxzv8h7bdrz8,
    Tag.2.Key: clusterwright/cluster-name, Tag.2.Value: dev, Tag.3.Key: Name, Tag.3.Value: dev/cluster-general-1, Tag.4.Key: team,
    Tag.4.Value: platform, Tag.5.Key: cost-centre, Tag.5.Value: '4711', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: CreateTags, ResourceId.1: vol-59bf31ccd7551d040, Tag.1.Key: clusterwright/cluster-name, Tag.1.Value: dev,
    Tag.2.Key: team, Tag.2.Value: platform, Tag.3.Key: clusterwright/cluster-id, Tag.3.Value: bxzv8h7bdrz8, Tag.4.Key: Name,
    Tag.4.Value: dev/cluster-general-0, Tag.5.Key: cost-centre, Tag.5.Value: '4711', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: DescribeVolumes, Version: '2016-11-15', VolumeId.1: vol-2d48a76e351ee44bb}
  ids: {/volumeSet/0/kmsKeyId: 'arn:aws:kms:us-west-2:123456789012:key/17f411b7-03f2-4ec2-9057-73654fe10497'}
- service: secretsmanager
  target: secretsmanager.CreateSecret
  parameters:
    ClientRequestToken: terraform-20261229102054926900000008
    Description: ''
    Name: clusterwright/bxzv8h7bdrz8/i-3956bc1275d83b694
    Tags:
    - {Key: clusterwright/cluster-name, Value: dev}
    - {Key: cost-centre, Value: '4711'}
    - {Key: team, Value: platform}
    - {Key: clusterwright/slot, Value: secret/cluster-control-plane-0}
    - {Key: clusterwright/cluster-id, Value: bxzv8h7bdrz8}
    - {Key: Name, Value: dev/cluster-control-plane-0}
  ids: {/ARN: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/bxzv8h7bdrz8/i-3956bc1275d83b694-ASQtKJ'}
- service: secretsmanager
  target: secretsmanager.PutResourcePolicy
  parameters: {ResourcePolicy: '{"Statement":[{"Action":["secretsmanager:GetSecretValue"],"Condition":{"ArnEquals":{"ec2:SourceInstanceARN":"arn:aws:ec2:us-west-2:123456789012:instance/i-3956bc1275d83b694"}},"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::123456789012:role/clusterwright/us-west-2/bxzv8h7bdrz8/cw-dev-cluster-control-plane-bxzv8h7bdrz8"},"Resource":"*"}],"Version":"2012-10-17"}',
    SecretId: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/bxzv8h7bdrz8/i-3956bc1275d83b694-ASQtKJ'}
- service: secretsmanager
  target: secretsmanager.CreateSecret
  parameters:
    ClientRequestToken: terraform-20261229102055174600000009
    Description: ''
    Name: clusterwright/bxzv8h7bdrz8/i-b091b0ff8dd7664c9
    Tags:
    - {Key: team, Value: platform}
    - {Key: Name, Value: dev/cluster-general-0}
    - {Key: clusterwright/cluster-name, Value: dev}
    - {Key: clusterwright/cluster-id, Value: bxzv8h7bdrz8}
    - {Key: cost-centre, Value: '4711'}
    - {Key: clusterwright/slot, Value: secret/cluster-general-0}
  ids: {/ARN: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/bxzv8h7bdrz8/i-b091b0ff8dd7664c9-bJBShK'}
- service: secretsmanager
  target: secretsmanager.PutResourcePolicy
  parameters: {ResourcePolicy: '{"Statement":[{"Action":["secretsmanager:GetSecretValue"],"Condition":{"ArnEquals":{"ec2:SourceInstanceARN":"arn:aws:ec2:us-west-2:123456789012:instance/i-b091b0ff8dd7664c9"}},"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::123456789012:role/clusterwright/us-west-2/bxzv8h7bdrz8/cw-dev-cluster-worker-bxzv8h7bdrz8"},"Resource":"*"}],"Version":"2012-10-17"}',
    SecretId: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/bxzv8h7bdrz8/i-b091b0ff8dd7664c9-bJBShK'}
- service: secretsmanager
  target: secretsmanager.CreateSecret
  parameters:
    ClientRequestToken: terraform-2026122910205532240000000a
    Description: ''
    Name: clusterwright/bxzv8h7bdrz8/i-33f78bb01baadc0c8
    Tags:
    - {Key: team, Value: platform}
    - {Key: clusterwright/cluster-id, Value: bxzv8h7bdrz8}
    - {Key: cost-centre, Value: '4711'}
    - {Key: Name, Value: dev/cluster-general-1}
    - {Key: clusterwright/cluster-name, Value: dev}
    - {Key: clusterwright/slot, Value: secret/cluster-general-1}
  ids: {/ARN: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/bxzv8h7bdrz8/i-33f78bb01baadc0c8-hoLBXn'}
- service: secretsmanager
  target: secretsmanager.PutResourcePolicy
  parameters: {ResourcePolicy: '{"Statement":[{"Action":["secretsmanager:GetSecretValue"],"Condition":{"ArnEquals":{"ec2:SourceInstanceARN":"arn:aws:ec2:us-west-2:123456789012:instance/i-33f78bb01baadc0c8"}},"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::123456789012:role/clusterwright/us-west-2/bxzv8h7bdrz8/cw-dev-cluster-worker-bxzv8h7bdrz8"},"Resource":"*"}],"Version":"2012-10-17"}',
    SecretId: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/bxzv8h7bdrz8/i-33f78bb01baadc0c8-hoLBXn'}
- service: elasticloadbalancing
  parameters: {Action: ModifyLoadBalancerAttributes, Attributes.member.1.Key: access_logs.s3.enabled, Attributes.member.1.Value: 'false',
    Attributes.member.2.Key: load_balancing.cross_zone.enabled, Attributes.member.2.Value: 'true', Attributes.member.3.Key: deletion_protection.enabled,
    Attributes.member.3.Value: 'false', Attributes.member.4.Key: zonal_shift.config.enabled, Attributes.member.4.Value: 'false',
    Attributes.member.5.Key: secondary_ips.auto_assigned.per_subnet, Attributes.member.5.Value: '0', Attributes.member.6.Key: dns_record.client_routing_policy,
    Attributes.member.6.Value: any_availability_zone, LoadBalancerArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:loadbalancer/app/cw-dev-cluster-bxzv8h7bdrz8/c53feefed15d3968',
    Version: '2015-12-01'}
- service: elasticloadbalancing
  parameters: {Action: CreateListener, DefaultActions.member.1.Order: '1', DefaultActions.member.1.TargetGroupArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:targetgroup/cw-dev-cluster-bxzv8h7bdrz8/fc7eab3cb0e598bd',
    DefaultActions.member.1.Type: forward, LoadBalancerArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:loadbalancer/app/cw-dev-cluster-bxzv8h7bdrz8/c53feefed15d3968',
    Port: '6443', Protocol: TCP, Tags.member.1.Key: clusterwright/cluster-name, Tags.member.1.Value: dev, Tags.member.2.Key: clusterwright/slot,
    Tags.member.2.Value: listener/cluster, Tags.member.3.Key: team, Tags.member.3.Value: platform, Tags.member.4.Key: Name,
    Tags.member.4.Value: dev/cluster, Tags.member.5.Key: clusterwright/cluster-id, Tags.member.5.Value: bxzv8h7bdrz8, Tags.member.6.Key: cost-centre,
    Tags.member.6.Value: '4711', Version: '2015-12-01'}
  ids: {/CreateListenerResult/Listeners/0/ListenerArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:listener/app/cw-dev-cluster-bxzv8h7bdrz8/c53feefed15d3968/74d27d9c7493248a'}
- service: elasticloadbalancing
  parameters: {Action: RegisterTargets, TargetGroupArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:targetgroup/cw-dev-cluster-bxzv8h7bdrz8/fc7eab3cb0e598bd',
    Targets.member.1.Id: i-3956bc1275d83b694, Version: '2015-12-01'}
- service: secretsmanager
  target: secretsmanager.PutSecretValue
  parameters: {ClientRequestToken: terraform-2026122910214215350000000b, SecretId: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/bxzv8h7bdrz8/i-3956bc1275d83b694-ASQtKJ',
    SecretString: (the state has it)}
- service: secretsmanager
  target: secretsmanager.PutSecretValue
  parameters: {ClientRequestToken: terraform-2026122910214230730000000c, SecretId: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/bxzv8h7bdrz8/i-33f78bb01baadc0c8-hoLBXn',
    SecretString: (the state has it)}
- service: secretsmanager
  target: secretsmanager.PutSecretValue
  parameters: {ClientRequestToken: terraform-2026122910214239780000000d, SecretId: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/bxzv8h7bdrz8/i-b091b0ff8dd7664c9-bJBShK',
    SecretString: (the state has it)}
- service: ssm
  target: AmazonSSM.PutParameter
  parameters:
    Name: /clusterwright/bxzv8h7bdrz8/receipts/3a99e5a6cd6a3fcf
    Value: 36cfba1f0a13 6640d660cc57 6b48b28dfbef 6dbccdb60633 79446b31c314 8f1b826329f5 931adddef090 c2093ea7167d
    Type: String
    Tags:
    - {Key: clusterwright/cluster-id, Value: bxzv8h7bdrz8}
    - {Key: clusterwright/cluster-name, Value: dev}
    - {Key: cost-centre, Value: '4711'}
    - {Key: team, Value: platform}
