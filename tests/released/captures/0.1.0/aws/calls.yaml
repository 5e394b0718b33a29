format: 1
calls:
- service: sts
  parameters: {Action: GetCallerIdentity, Version: '2011-06-15'}
  ids: {/GetCallerIdentityResult/Account: '123456789012'}
- service: ec2
  parameters: {Action: CreateInternetGateway, TagSpecification.1.ResourceType: internet-gateway, TagSpecification.1.Tag.1.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.1.Value: dev, TagSpecification.1.Tag.2.Key: clusterwright/cluster-id, TagSpecification.1.Tag.2.Value: f5bfpk0tb844,
    TagSpecification.1.Tag.3.Key: clusterwright/slot, TagSpecification.1.Tag.3.Value: internet-gateway/cluster, TagSpecification.1.Tag.4.Key: Name,
    TagSpecification.1.Tag.4.Value: dev/cluster, TagSpecification.1.Tag.5.Key: cost-centre, TagSpecification.1.Tag.5.Value: '4711',
    TagSpecification.1.Tag.6.Key: team, TagSpecification.1.Tag.6.Value: platform, Version: '2016-11-15'}
  ids: {/internetGateway/internetGatewayId: igw-9e1c71697942db52b}
- service: ec2
  parameters: {Action: CreateVpc, AmazonProvidedIpv6CidrBlock: 'false', CidrBlock: 10.0.0.0/16, InstanceTenancy: default,
    TagSpecification.1.ResourceType: vpc, TagSpecification.1.Tag.1.Key: clusterwright/cluster-name, TagSpecification.1.Tag.1.Value: dev,
    TagSpecification.1.Tag.2.Key: clusterwright/slot, TagSpecification.1.Tag.2.Value: vpc/cluster, TagSpecification.1.Tag.3.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.3.Value: f5bfpk0tb844, TagSpecification.1.Tag.4.Key: team, TagSpecification.1.Tag.4.Value: platform,
    TagSpecification.1.Tag.5.Key: cost-centre, TagSpecification.1.Tag.5.Value: '4711', TagSpecification.1.Tag.6.Key: Name,
    TagSpecification.1.Tag.6.Value: dev/cluster, Version: '2016-11-15'}
  ids: {/vpc/vpcId: vpc-7edadf97720daae6b}
- service: iam
  parameters: {Action: CreateRole, AssumeRolePolicyDocument: '{"Statement":[{"Action":"sts:AssumeRole","Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"}}],"Version":"2012-10-17"}',
    MaxSessionDuration: '3600', Path: /clusterwright/us-west-2/f5bfpk0tb844/, RoleName: cw-dev-cluster-control-plane-f5bfpk0tb844,
    Tags.member.1.Key: clusterwright/cluster-id, Tags.member.1.Value: f5bfpk0tb844, Tags.member.2.Key: Name, Tags.member.2.Value: dev/cluster-control-plane,
    Tags.member.3.Key: clusterwright/slot, Tags.member.3.Value: role/cluster-control-plane, Tags.member.4.Key: cost-centre,
    Tags.member.4.Value: '4711', Tags.member.5.Key: team, Tags.member.5.Value: platform, Tags.member.6.Key: clusterwright/cluster-name,
    Tags.member.6.Value: dev, Version: '2010-05-08'}
  ids: {/CreateRoleResult/Role/RoleId: AROARZPUZDIKAHKAXUGQ5, /CreateRoleResult/Role/Arn: 'arn:aws:iam::123456789012:role/clusterwright/us-west-2/f5bfpk0tb844/cw-dev-cluster-control-plane-f5bfpk0tb844'}
- service: iam
  parameters: {Action: CreateRole, AssumeRolePolicyDocument: '{"Statement":[{"Action":"sts:AssumeRole","Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"}}],"Version":"2012-10-17"}',
    MaxSessionDuration: '3600', Path: /clusterwright/us-west-2/f5bfpk0tb844/, RoleName: cw-dev-cluster-worker-f5bfpk0tb844,
    Tags.member.1.Key: clusterwright/cluster-name, Tags.member.1.Value: dev, Tags.member.2.Key: clusterwright/slot, Tags.member.2.Value: role/cluster-worker,
    Tags.member.3.Key: team, Tags.member.3.Value: platform, Tags.member.4.Key: Name, Tags.member.4.Value: dev/cluster-worker,
    Tags.member.5.Key: clusterwright/cluster-id, Tags.member.5.Value: f5bfpk0tb844, Tags.member.6.Key: cost-centre, Tags.member.6.Value: '4711',
    Version: '2010-05-08'}
  ids: {/CreateRoleResult/Role/RoleId: AROARZPUZDIKPN33P5E5M, /CreateRoleResult/Role/Arn: 'arn:aws:iam::123456789012:role/clusterwright/us-west-2/f5bfpk0tb844/cw-dev-cluster-worker-f5bfpk0tb844'}
- service: ec2
  parameters: {Action: ModifyVpcAttribute, EnableDnsHostnames.Value: 'true', Version: '2016-11-15', VpcId: vpc-7edadf97720daae6b}
- service: ec2
  parameters: {Action: DescribeNetworkAcls, Filter.1.Name: default, Filter.1.Value.1: 'true', Filter.2.Name: vpc-id, Filter.2.Value.1: vpc-7edadf97720daae6b,
    Version: '2016-11-15'}
  ids: {/networkAclSet/0/networkAclId: acl-ecf008cd9800ab7ae}
- service: ec2
  parameters: {Action: DescribeRouteTables, Filter.1.Name: association.main, Filter.1.Value.1: 'true', Filter.2.Name: vpc-id,
    Filter.2.Value.1: vpc-7edadf97720daae6b, Version: '2016-11-15'}
  ids: {/routeTableSet/0/associationSet/0/routeTableId: rtb-fef821adee1fa32f7}
- service: ec2
  parameters: {Action: DescribeSecurityGroups, Filter.1.Name: group-name, Filter.1.Value.1: default, Filter.2.Name: vpc-id,
    Filter.2.Value.1: vpc-7edadf97720daae6b, Version: '2016-11-15'}
  ids: {/securityGroupInfo/0/groupId: sg-ccc500adc442735f5}
- service: ssm
  target: AmazonSSM.PutParameter
  parameters:
    Name: /clusterwright/f5bfpk0tb844/receipts/db7ccfb4818aebd1
    Value: 2e3d2308aae9 680115913470 a55c850809c6 ba7566a7e9ad
    Type: String
    Tags:
    - {Key: clusterwright/cluster-id, Value: f5bfpk0tb844}
    - {Key: clusterwright/cluster-name, Value: dev}
    - {Key: cost-centre, Value: '4711'}
    - {Key: team, Value: platform}
- service: ec2
  parameters: {Action: AttachInternetGateway, InternetGatewayId: igw-9e1c71697942db52b, Version: '2016-11-15', VpcId: vpc-7edadf97720daae6b}
- service: ec2
  parameters: {Action: CreateRouteTable, ClientToken: terraform-20261229101021746200000002, TagSpecification.1.ResourceType: route-table,
    TagSpecification.1.Tag.1.Key: clusterwright/slot, TagSpecification.1.Tag.1.Value: route-table/cluster-public, TagSpecification.1.Tag.2.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.2.Value: dev, TagSpecification.1.Tag.3.Key: team, TagSpecification.1.Tag.3.Value: platform, TagSpecification.1.Tag.4.Key: Name,
    TagSpecification.1.Tag.4.Value: dev/cluster-public, TagSpecification.1.Tag.5.Key: cost-centre, TagSpecification.1.Tag.5.Value: '4711',
    TagSpecification.1.Tag.6.Key: clusterwright/cluster-id, TagSpecification.1.Tag.6.Value: f5bfpk0tb844, Version: '2016-11-15',
    VpcId: vpc-7edadf97720daae6b}
  ids: {/routeTable/routeTableId: rtb-e2b1fc597839e2408}
- service: ec2
  parameters: {Action: CreateRouteTable, ClientToken: terraform-20261229101021743000000001, TagSpecification.1.ResourceType: route-table,
    TagSpecification.1.Tag.1.Key: clusterwright/slot, TagSpecification.1.Tag.1.Value: route-table/cluster-private-us-west-2a,
    TagSpecification.1.Tag.2.Key: team, TagSpecification.1.Tag.2.Value: platform, TagSpecification.1.Tag.3.Key: Name, TagSpecification.1.Tag.3.Value: dev/cluster-private-us-west-2a,
    TagSpecification.1.Tag.4.Key: cost-centre, TagSpecification.1.Tag.4.Value: '4711', TagSpecification.1.Tag.5.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.5.Value: dev, TagSpecification.1.Tag.6.Key: clusterwright/cluster-id, TagSpecification.1.Tag.6.Value: f5bfpk0tb844,
    Version: '2016-11-15', VpcId: vpc-7edadf97720daae6b}
  ids: {/routeTable/routeTableId: rtb-063391f8cde17a233}
- service: ec2
  parameters: {Action: CreateSubnet, AvailabilityZone: us-west-2a, CidrBlock: 10.0.0.0/19, TagSpecification.1.ResourceType: subnet,
    TagSpecification.1.Tag.1.Key: cost-centre, TagSpecification.1.Tag.1.Value: '4711', TagSpecification.1.Tag.2.Key: team,
    TagSpecification.1.Tag.2.Value: platform, TagSpecification.1.Tag.3.Key: kubernetes.io/role/internal-elb, TagSpecification.1.Tag.3.Value: '1',
    TagSpecification.1.Tag.4.Key: Name, TagSpecification.1.Tag.4.Value: dev/cluster-private-us-west-2a, TagSpecification.1.Tag.5.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.5.Value: f5bfpk0tb844, TagSpecification.1.Tag.6.Key: clusterwright/slot, TagSpecification.1.Tag.6.Value: subnet/cluster-private-us-west-2a,
    TagSpecification.1.Tag.7.Key: clusterwright/cluster-name, TagSpecification.1.Tag.7.Value: dev, TagSpecification.1.Tag.8.Key: kubernetes.io/cluster/clusterwright-f5bfpk0tb844,
    TagSpecification.1.Tag.8.Value: owned, Version: '2016-11-15', VpcId: vpc-7edadf97720daae6b}
  ids: {/subnet/subnetId: subnet-ff02b01ff95d5b7d8, /subnet/subnetArn: 'arn:aws:ec2:us-west-2:123456789012:subnet/subnet-ff02b01ff95d5b7d8'}
- service: ec2
  parameters: {Action: CreateRouteTable, ClientToken: terraform-20261229101021777800000003, TagSpecification.1.ResourceType: route-table,
    TagSpecification.1.Tag.1.Key: clusterwright/cluster-id, TagSpecification.1.Tag.1.Value: f5bfpk0tb844, TagSpecification.1.Tag.2.Key: team,
    TagSpecification.1.Tag.2.Value: platform, TagSpecification.1.Tag.3.Key: clusterwright/cluster-name, TagSpecification.1.Tag.3.Value: dev,
    TagSpecification.1.Tag.4.Key: cost-centre, TagSpecification.1.Tag.4.Value: '4711', TagSpecification.1.Tag.5.Key: clusterwright/slot,
    TagSpecification.1.Tag.5.Value: route-table/cluster-private-us-west-2b, TagSpecification.1.Tag.6.Key: Name, TagSpecification.1.Tag.6.Value: dev/cluster-private-us-west-2b,
    Version: '2016-11-15', VpcId: vpc-7edadf97720daae6b}
  ids: {/routeTable/routeTableId: rtb-2b3ee19e8ca65d332}
- service: ec2
  parameters: {Action: CreateSubnet, AvailabilityZone: us-west-2b, CidrBlock: 10.0.32.0/19, TagSpecification.1.ResourceType: subnet,
    TagSpecification.1.Tag.1.Key: cost-centre, TagSpecification.1.Tag.1.Value: '4711', TagSpecification.1.Tag.2.Key: team,
    TagSpecification.1.Tag.2.Value: platform, TagSpecification.1.Tag.3.Key: clusterwright/cluster-id, TagSpecification.1.Tag.3.Value: f5bfpk0tb844,
    TagSpecification.1.Tag.4.Key: kubernetes.io/cluster/clusterwright-f5bfpk0tb844, TagSpecification.1.Tag.4.Value: owned,
    TagSpecification.1.Tag.5.Key: clusterwright/cluster-name, TagSpecification.1.Tag.5.Value: dev, TagSpecification.1.Tag.6.Key: kubernetes.io/role/internal-elb,
    TagSpecification.1.Tag.6.Value: '1', TagSpecification.1.Tag.7.Key: Name, TagSpecification.1.Tag.7.Value: dev/cluster-private-us-west-2b,
    TagSpecification.1.Tag.8.Key: clusterwright/slot, TagSpecification.1.Tag.8.Value: subnet/cluster-private-us-west-2b, Version: '2016-11-15',
    VpcId: vpc-7edadf97720daae6b}
  ids: {/subnet/subnetId: subnet-3aa921fb1f1edc2f8, /subnet/subnetArn: 'arn:aws:ec2:us-west-2:123456789012:subnet/subnet-3aa921fb1f1edc2f8'}
- service: ec2
  parameters: {Action: CreateSubnet, AvailabilityZone: us-west-2b, CidrBlock: 10.0.228.0/22, TagSpecification.1.ResourceType: subnet,
    TagSpecification.1.Tag.1.Key: team, TagSpecification.1.Tag.1.Value: platform, TagSpecification.1.Tag.2.Key: Name, TagSpecification.1.Tag.2.Value: dev/cluster-public-us-west-2b,
    TagSpecification.1.Tag.3.Key: clusterwright/cluster-id, TagSpecification.1.Tag.3.Value: f5bfpk0tb844, TagSpecification.1.Tag.4.Key: clusterwright/slot,
    TagSpecification.1.Tag.4.Value: subnet/cluster-public-us-west-2b, TagSpecification.1.Tag.5.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.5.Value: dev, TagSpecification.1.Tag.6.Key: cost-centre, TagSpecification.1.Tag.6.Value: '4711',
    TagSpecification.1.Tag.7.Key: kubernetes.io/cluster/clusterwright-f5bfpk0tb844, TagSpecification.1.Tag.7.Value: owned,
    TagSpecification.1.Tag.8.Key: kubernetes.io/role/elb, TagSpecification.1.Tag.8.Value: '1', Version: '2016-11-15', VpcId: vpc-7edadf97720daae6b}
  ids: {/subnet/subnetId: subnet-4a98f4887b119f6b5, /subnet/subnetArn: 'arn:aws:ec2:us-west-2:123456789012:subnet/subnet-4a98f4887b119f6b5'}
- service: ec2
  parameters: {Action: AllocateAddress, Domain: vpc, TagSpecification.1.ResourceType: elastic-ip, TagSpecification.1.Tag.1.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.1.Value: f5bfpk0tb844, TagSpecification.1.Tag.2.Key: team, TagSpecification.1.Tag.2.Value: platform,
    TagSpecification.1.Tag.3.Key: Name, TagSpecification.1.Tag.3.Value: dev/cluster-nat-us-west-2a, TagSpecification.1.Tag.4.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.4.Value: dev, TagSpecification.1.Tag.5.Key: cost-centre, TagSpecification.1.Tag.5.Value: '4711',
    TagSpecification.1.Tag.6.Key: clusterwright/slot, TagSpecification.1.Tag.6.Value: address/cluster-nat-us-west-2a, Version: '2016-11-15'}
  ids: {/publicIp: 127.7.151.173, /allocationId: eipalloc-6c099f9897f28b1a1}
- service: ec2
  parameters: {Action: CreateSubnet, AvailabilityZone: us-west-2a, CidrBlock: 10.0.224.0/22, TagSpecification.1.ResourceType: subnet,
    TagSpecification.1.Tag.1.Key: team, TagSpecification.1.Tag.1.Value: platform, TagSpecification.1.Tag.2.Key: kubernetes.io/cluster/clusterwright-f5bfpk0tb844,
    TagSpecification.1.Tag.2.Value: owned, TagSpecification.1.Tag.3.Key: clusterwright/cluster-name, TagSpecification.1.Tag.3.Value: dev,
    TagSpecification.1.Tag.4.Key: clusterwright/slot, TagSpecification.1.Tag.4.Value: subnet/cluster-public-us-west-2a, TagSpecification.1.Tag.5.Key: kubernetes.io/role/elb,
    TagSpecification.1.Tag.5.Value: '1', TagSpecification.1.Tag.6.Key: cost-centre, TagSpecification.1.Tag.6.Value: '4711',
    TagSpecification.1.Tag.7.Key: Name, TagSpecification.1.Tag.7.Value: dev/cluster-public-us-west-2a, TagSpecification.1.Tag.8.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.8.Value: f5bfpk0tb844, Version: '2016-11-15', VpcId: vpc-7edadf97720daae6b}
  ids: {/subnet/subnetId: subnet-31ae6f527ba005a44, /subnet/subnetArn: 'arn:aws:ec2:us-west-2:123456789012:subnet/subnet-31ae6f527ba005a44'}
- service: ec2
  parameters: {Action: CreateSecurityGroup, GroupDescription: Kubernetes api, GroupName: cw-dev-cluster-api-f5bfpk0tb844,
    TagSpecification.1.ResourceType: security-group, TagSpecification.1.Tag.1.Key: clusterwright/cluster-id, TagSpecification.1.Tag.1.Value: f5bfpk0tb844,
    TagSpecification.1.Tag.2.Key: clusterwright/cluster-name, TagSpecification.1.Tag.2.Value: dev, TagSpecification.1.Tag.3.Key: Name,
    TagSpecification.1.Tag.3.Value: dev/cluster-api, TagSpecification.1.Tag.4.Key: clusterwright/slot, TagSpecification.1.Tag.4.Value: security-group/cluster-api,
    TagSpecification.1.Tag.5.Key: cost-centre, TagSpecification.1.Tag.5.Value: '4711', TagSpecification.1.Tag.6.Key: team,
    TagSpecification.1.Tag.6.Value: platform, Version: '2016-11-15', VpcId: vpc-7edadf97720daae6b}
  ids: {/groupId: sg-5241dc53b0625c3c4, /securityGroupArn: 'arn:aws:ec2:us-west-2:123456789012:security-group/sg-5241dc53b0625c3c4'}
- service: ec2
  parameters: {Action: CreateSecurityGroup, GroupDescription: Kubernetes control-plane, GroupName: cw-dev-cluster-control-plane-f5bfpk0tb844,
    TagSpecification.1.ResourceType: security-group, TagSpecification.1.Tag.1.Key: Name, TagSpecification.1.Tag.1.Value: dev/cluster-control-plane,
    TagSpecification.1.Tag.2.Key: clusterwright/cluster-name, TagSpecification.1.Tag.2.Value: dev, TagSpecification.1.Tag.3.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.3.Value: f5bfpk0tb844, TagSpecification.1.Tag.4.Key: clusterwright/slot, TagSpecification.1.Tag.4.Value: security-group/cluster-control-plane,
    TagSpecification.1.Tag.5.Key: cost-centre, TagSpecification.1.Tag.5.Value: '4711', TagSpecification.1.Tag.6.Key: team,
    TagSpecification.1.Tag.6.Value: platform, Version: '2016-11-15', VpcId: vpc-7edadf97720daae6b}
  ids: {/groupId: sg-967295428284fd9ac, /securityGroupArn: 'arn:aws:ec2:us-west-2:123456789012:security-group/sg-967295428284fd9ac'}
- service: ec2
  parameters: {Action: CreateSecurityGroup, GroupDescription: Kubernetes node, GroupName: cw-dev-cluster-node-f5bfpk0tb844,
    TagSpecification.1.ResourceType: security-group, TagSpecification.1.Tag.1.Key: cost-centre, TagSpecification.1.Tag.1.Value: '4711',
    TagSpecification.1.Tag.2.Key: team, TagSpecification.1.Tag.2.Value: platform, TagSpecification.1.Tag.3.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.3.Value: f5bfpk0tb844, TagSpecification.1.Tag.4.Key: Name, TagSpecification.1.Tag.4.Value: dev/cluster-node,
    TagSpecification.1.Tag.5.Key: clusterwright/cluster-name, TagSpecification.1.Tag.5.Value: dev, TagSpecification.1.Tag.6.Key: clusterwright/slot,
    TagSpecification.1.Tag.6.Value: security-group/cluster-node, Version: '2016-11-15', VpcId: vpc-7edadf97720daae6b}
  ids: {/groupId: sg-2b2e3e8743d465e3f, /securityGroupArn: 'arn:aws:ec2:us-west-2:123456789012:security-group/sg-2b2e3e8743d465e3f'}
- service: ec2
  parameters: {Action: CreateSecurityGroup, GroupDescription: Kubernetes controllers, GroupName: cw-dev-cluster-controllers-f5bfpk0tb844,
    TagSpecification.1.ResourceType: security-group, TagSpecification.1.Tag.1.Key: clusterwright/cluster-id, TagSpecification.1.Tag.1.Value: f5bfpk0tb844,
    TagSpecification.1.Tag.2.Key: cost-centre, TagSpecification.1.Tag.2.Value: '4711', TagSpecification.1.Tag.3.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.3.Value: dev, TagSpecification.1.Tag.4.Key: team, TagSpecification.1.Tag.4.Value: platform, TagSpecification.1.Tag.5.Key: kubernetes.io/cluster/clusterwright-f5bfpk0tb844,
    TagSpecification.1.Tag.5.Value: owned, TagSpecification.1.Tag.6.Key: Name, TagSpecification.1.Tag.6.Value: dev/cluster-controllers,
    TagSpecification.1.Tag.7.Key: clusterwright/slot, TagSpecification.1.Tag.7.Value: security-group/cluster-controllers,
    Version: '2016-11-15', VpcId: vpc-7edadf97720daae6b}
  ids: {/groupId: sg-ac239045e0c33a3c2, /securityGroupArn: 'arn:aws:ec2:us-west-2:123456789012:security-group/sg-ac239045e0c33a3c2'}
- service: iam
  parameters: {Action: PutRolePolicy, PolicyDocument: '{"Version":"2012-10-17","Statement":[{"Action":["ssm:UpdateInstanceInformation"],"Effect":"Allow","Resource":"*"},{"Action":["ssmmessages:CreateControlChannel","ssmmessages:CreateDataChannel","ssmmessages:OpenControlChannel","ssmmessages:OpenDataChannel"],"Effect":"Allow","Resource":"*"},{"Action":["ecr:GetAuthorizationToken","ecr:BatchCheckLayerAvailability","ecr:BatchGetImage","ecr:GetDownloadUrlForLayer"],"Effect":"Allow","Resource":"*"},{"Action":["ec2:DescribeAvailabilityZones","ec2:DescribeInstances","ec2:DescribeInstanceTopology","ec2:DescribeNetworkInterfaces","ec2:DescribeRegions","ec2:DescribeRouteTables","ec2:DescribeSecurityGroups","ec2:DescribeSubnets","ec2:DescribeVpcs"],"Effect":"Allow","Resource":"*"},{"Action":["elasticloadbalancing:DescribeListeners","elasticloadbalancing:DescribeLoadBalancerAttributes","elasticloadbalancing:DescribeLoadBalancerPolicies","elasticloadbalancing:DescribeLoadBalancers","elasticloadbalancing:DescribeTags","elasticloadbalancing:DescribeTargetGroupAttributes","elasticloadbalancing:DescribeTargetGroups","elasticloadbalancing:DescribeTargetHealth"],"Effect":"Allow","Resource":"*"},{"Action":["ec2:CreateSecurityGroup"],"Condition":{"StringEquals":{"aws:RequestTag/kubernetes.io/cluster/clusterwright-f5bfpk0tb844":"owned"}},"Effect":"Allow","Resource":"*"},{"Action":["ec2:CreateSecurityGroup"],"Effect":"Allow","Resource":"arn:*:ec2:*:*:vpc/*"},{"Action":["ec2:CreateTags"],"Condition":{"StringEquals":{"ec2:CreateAction":"CreateSecurityGroup"}},"Effect":"Allow","Resource":"*"},{"Action":["ec2:AuthorizeSecurityGroupIngress","ec2:RevokeSecurityGroupIngress","ec2:DeleteSecurityGroup"],"Condition":{"StringEquals":{"aws:ResourceTag/kubernetes.io/cluster/clusterwright-f5bfpk0tb844":"owned"}},"Effect":"Allow","Resource":"*"},{"Action":["elasticloadbalancing:CreateLoadBalancer","elasticloadbalancing:CreateTargetGroup","elasticloadbalancing:CreateListener"],"Condition":{"StringEquals":{"aws:RequestTag/kubernetes.io/cluster/clusterwright-f5bfpk0tb844":"owned"}},"Effect":"Allow","Resource":"*"},{"Action":["elasticloadbalancing:AddTags"],"Condition":{"Null":{"elasticloadbalancing:CreateAction":"false"}},"Effect":"Allow","Resource":"*"},{"Action":["elasticloadbalancing:AddTags","elasticloadbalancing:ApplySecurityGroupsToLoadBalancer","elasticloadbalancing:AttachLoadBalancerToSubnets","elasticloadbalancing:ConfigureHealthCheck","elasticloadbalancing:CreateListener","elasticloadbalancing:CreateLoadBalancerListeners","elasticloadbalancing:CreateLoadBalancerPolicy","elasticloadbalancing:DeleteListener","elasticloadbalancing:DeleteLoadBalancer","elasticloadbalancing:DeleteLoadBalancerListeners","elasticloadbalancing:DeleteTargetGroup","elasticloadbalancing:DeregisterInstancesFromLoadBalancer","elasticloadbalancing:DeregisterTargets","elasticloadbalancing:DetachLoadBalancerFromSubnets","elasticloadbalancing:ModifyListener","elasticloadbalancing:ModifyLoadBalancerAttributes","elasticloadbalancing:ModifyTargetGroup","elasticloadbalancing:ModifyTargetGroupAttributes","elasticloadbalancing:RegisterInstancesWithLoadBalancer","elasticloadbalancing:RegisterTargets","elasticloadbalancing:SetSecurityGroups","elasticloadbalancing:SetLoadBalancerPoliciesForBackendServer","elasticloadbalancing:SetLoadBalancerPoliciesOfListener"],"Condition":{"StringEquals":{"aws:ResourceTag/kubernetes.io/cluster/clusterwright-f5bfpk0tb844":"owned"}},"Effect":"Allow","Resource":"*"},{"Action":["iam:CreateServiceLinkedRole"],"Condition":{"StringEquals":{"iam:AWSServiceName":"elasticloadbalancing.amazonaws.com"}},"Effect":"Allow","Resource":"*"}]}',
    PolicyName: clusterwright, RoleName: cw-dev-cluster-control-plane-f5bfpk0tb844, Version: '2010-05-08'}
- service: iam
  parameters: {Action: CreateInstanceProfile, InstanceProfileName: cw-dev-cluster-control-plane-profile-f5bfpk0tb844, Path: /clusterwright/us-west-2/f5bfpk0tb844/,
    Tags.member.1.Key: clusterwright/cluster-id, Tags.member.1.Value: f5bfpk0tb844, Tags.member.2.Key: clusterwright/slot,
    Tags.member.2.Value: instance-profile/cluster-control-plane, Tags.member.3.Key: cost-centre, Tags.member.3.Value: '4711',
    Tags.member.4.Key: team, Tags.member.4.Value: platform, Tags.member.5.Key: clusterwright/cluster-name, Tags.member.5.Value: dev,
    Tags.member.6.Key: Name, Tags.member.6.Value: dev/cluster-control-plane, Version: '2010-05-08'}
  ids: {/CreateInstanceProfileResult/InstanceProfile/Arn: 'arn:aws:iam::123456789012:instance-profile/clusterwright/us-west-2/f5bfpk0tb844/cw-dev-cluster-control-plane-profile-f5bfpk0tb844'}
- service: elasticloadbalancing
  parameters: {Action: CreateTargetGroup, HealthCheckEnabled: 'true', HealthCheckIntervalSeconds: '10', HealthCheckPath: /readyz,
    HealthCheckPort: traffic-port, HealthCheckProtocol: HTTPS, HealthyThresholdCount: '2', Name: cw-dev-cluster-f5bfpk0tb844,
    Port: '6443', Protocol: TCP, Tags.member.1.Key: clusterwright/cluster-name, Tags.member.1.Value: dev, Tags.member.2.Key: Name,
    Tags.member.2.Value: dev/cluster, Tags.member.3.Key: cost-centre, Tags.member.3.Value: '4711', Tags.member.4.Key: clusterwright/slot,
    Tags.member.4.Value: target-group/cluster, Tags.member.5.Key: team, Tags.member.5.Value: platform, Tags.member.6.Key: clusterwright/cluster-id,
    Tags.member.6.Value: f5bfpk0tb844, TargetType: instance, UnhealthyThresholdCount: '2', Version: '2015-12-01', VpcId: vpc-7edadf97720daae6b}
  ids: {/CreateTargetGroupResult/TargetGroups/0/TargetGroupArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:targetgroup/cw-dev-cluster-f5bfpk0tb844/a0efa0b7c5446e18'}
- service: iam
  parameters: {Action: PutRolePolicy, PolicyDocument: '{"Version":"2012-10-17","Statement":[{"Action":["ssm:UpdateInstanceInformation"],"Effect":"Allow","Resource":"*"},{"Action":["ssmmessages:CreateControlChannel","ssmmessages:CreateDataChannel","ssmmessages:OpenControlChannel","ssmmessages:OpenDataChannel"],"Effect":"Allow","Resource":"*"},{"Action":["ecr:GetAuthorizationToken","ecr:BatchCheckLayerAvailability","ecr:BatchGetImage","ecr:GetDownloadUrlForLayer"],"Effect":"Allow","Resource":"*"}]}',
    PolicyName: clusterwright, RoleName: cw-dev-cluster-worker-f5bfpk0tb844, Version: '2010-05-08'}
- service: iam
  parameters: {Action: AddRoleToInstanceProfile, InstanceProfileName: cw-dev-cluster-control-plane-profile-f5bfpk0tb844, RoleName: cw-dev-cluster-control-plane-f5bfpk0tb844,
    Version: '2010-05-08'}
- service: elasticloadbalancing
  parameters: {Action: ModifyTargetGroupAttributes, Attributes.member.1.Key: preserve_client_ip.enabled, Attributes.member.1.Value: 'false',
    Attributes.member.2.Key: deregistration_delay.timeout_seconds, Attributes.member.2.Value: '30', TargetGroupArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:targetgroup/cw-dev-cluster-f5bfpk0tb844/a0efa0b7c5446e18',
    Version: '2015-12-01'}
- service: iam
  parameters: {Action: CreateInstanceProfile, InstanceProfileName: cw-dev-cluster-worker-profile-f5bfpk0tb844, Path: /clusterwright/us-west-2/f5bfpk0tb844/,
    Tags.member.1.Key: clusterwright/cluster-name, Tags.member.1.Value: dev, Tags.member.2.Key: clusterwright/cluster-id,
    Tags.member.2.Value: f5bfpk0tb844, Tags.member.3.Key: clusterwright/slot, Tags.member.3.Value: instance-profile/cluster-worker,
    Tags.member.4.Key: cost-centre, Tags.member.4.Value: '4711', Tags.member.5.Key: team, Tags.member.5.Value: platform, Tags.member.6.Key: Name,
    Tags.member.6.Value: dev/cluster-worker, Version: '2010-05-08'}
  ids: {/CreateInstanceProfileResult/InstanceProfile/Arn: 'arn:aws:iam::123456789012:instance-profile/clusterwright/us-west-2/f5bfpk0tb844/cw-dev-cluster-worker-profile-f5bfpk0tb844'}
- service: iam
  parameters: {Action: AddRoleToInstanceProfile, InstanceProfileName: cw-dev-cluster-worker-profile-f5bfpk0tb844, RoleName: cw-dev-cluster-worker-f5bfpk0tb844,
    Version: '2010-05-08'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-5241dc53b0625c3c4, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0, IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-5241dc53b0625c3c4, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.Ipv6Ranges.1.CidrIpv6: '::/0', IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-967295428284fd9ac, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0, IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-967295428284fd9ac, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.Ipv6Ranges.1.CidrIpv6: '::/0', IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-2b2e3e8743d465e3f, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0, IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-2b2e3e8743d465e3f, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.Ipv6Ranges.1.CidrIpv6: '::/0', IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-ac239045e0c33a3c2, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0, IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: RevokeSecurityGroupEgress, GroupId: sg-ac239045e0c33a3c2, IpPermissions.1.FromPort: '0', IpPermissions.1.IpProtocol: '-1',
    IpPermissions.1.Ipv6Ranges.1.CidrIpv6: '::/0', IpPermissions.1.ToPort: '0', Version: '2016-11-15'}
- service: ssm
  target: AmazonSSM.PutParameter
  parameters:
    Name: /clusterwright/f5bfpk0tb844/receipts/d7fbee4a19b2faee
    Value: 06c9d4737ea1 0ae76c407a6f 0b1ef2763fd4 0d432ea0dd7e 27540b24c706 586eec9bc492 66b8e73baba7 85a3a4bbe453 9f584e4de042
      c26ccc085638 ce70138e2a6b d37ea9094e00 f0eb572f0ca8 f4fc999fdcfe
    Type: String
    Tags:
    - {Key: clusterwright/cluster-id, Value: f5bfpk0tb844}
    - {Key: clusterwright/cluster-name, Value: dev}
    - {Key: cost-centre, Value: '4711'}
    - {Key: team, Value: platform}
- service: ec2
  parameters: {Action: AssociateRouteTable, RouteTableId: rtb-e2b1fc597839e2408, SubnetId: subnet-4a98f4887b119f6b5, Version: '2016-11-15'}
  ids: {/associationId: rtbassoc-5c0aa842d464f431c}
- service: ec2
  parameters: {Action: AssociateRouteTable, RouteTableId: rtb-2b3ee19e8ca65d332, SubnetId: subnet-3aa921fb1f1edc2f8, Version: '2016-11-15'}
  ids: {/associationId: rtbassoc-b4b71e37db7c3a9c2}
- service: ec2
  parameters: {Action: CreateRoute, DestinationCidrBlock: 0.0.0.0/0, GatewayId: igw-9e1c71697942db52b, RouteTableId: rtb-e2b1fc597839e2408,
    Version: '2016-11-15'}
- service: ec2
  parameters: {Action: AssociateRouteTable, RouteTableId: rtb-063391f8cde17a233, SubnetId: subnet-ff02b01ff95d5b7d8, Version: '2016-11-15'}
  ids: {/associationId: rtbassoc-cb52b5c711078e73c}
- service: ec2
  parameters: {Action: AssociateRouteTable, RouteTableId: rtb-e2b1fc597839e2408, SubnetId: subnet-31ae6f527ba005a44, Version: '2016-11-15'}
  ids: {/associationId: rtbassoc-215a10ee6b000da64}
- service: ec2
  parameters: {Action: CreateNatGateway, AllocationId: eipalloc-6c099f9897f28b1a1, ClientToken: terraform-20261229101022495400000004,
    ConnectivityType: public, SubnetId: subnet-31ae6f527ba005a44, TagSpecification.1.ResourceType: natgateway, TagSpecification.1.Tag.1.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.1.Value: dev, TagSpecification.1.Tag.2.Key: team, TagSpecification.1.Tag.2.Value: platform, TagSpecification.1.Tag.3.Key: Name,
    TagSpecification.1.Tag.3.Value: dev/cluster-nat-us-west-2a, TagSpecification.1.Tag.4.Key: clusterwright/cluster-id, TagSpecification.1.Tag.4.Value: f5bfpk0tb844,
    TagSpecification.1.Tag.5.Key: clusterwright/slot, TagSpecification.1.Tag.5.Value: nat-gateway/cluster-nat-us-west-2a,
    TagSpecification.1.Tag.6.Key: cost-centre, TagSpecification.1.Tag.6.Value: '4711', Version: '2016-11-15'}
  ids: {/natGateway/natGatewayId: nat-06a0a33e0ac3c13eb}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-5241dc53b0625c3c4, IpPermissions.1.FromPort: '6443', IpPermissions.1.IpProtocol: tcp,
    IpPermissions.1.IpRanges.1.CidrIp: 198.51.100.0/24, IpPermissions.1.ToPort: '6443', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: clusterwright/slot, TagSpecification.1.Tag.1.Value: rule/cluster-api-from-198.51.100.0/24,
    TagSpecification.1.Tag.2.Key: Name, TagSpecification.1.Tag.2.Value: dev/cluster-api-from-198.51.100.0/24, TagSpecification.1.Tag.3.Key: cost-centre,
    TagSpecification.1.Tag.3.Value: '4711', TagSpecification.1.Tag.4.Key: team, TagSpecification.1.Tag.4.Value: platform,
    TagSpecification.1.Tag.5.Key: clusterwright/cluster-id, TagSpecification.1.Tag.5.Value: f5bfpk0tb844, TagSpecification.1.Tag.6.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.6.Value: dev, Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-18fb5ecfafd542fd6}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupEgress, GroupId: sg-5241dc53b0625c3c4, IpPermissions.1.FromPort: '6443', IpPermissions.1.Groups.1.GroupId: sg-967295428284fd9ac,
    IpPermissions.1.IpProtocol: tcp, IpPermissions.1.ToPort: '6443', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: clusterwright/cluster-name, TagSpecification.1.Tag.1.Value: dev, TagSpecification.1.Tag.2.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.2.Value: f5bfpk0tb844, TagSpecification.1.Tag.3.Key: cost-centre, TagSpecification.1.Tag.3.Value: '4711',
    TagSpecification.1.Tag.4.Key: clusterwright/slot, TagSpecification.1.Tag.4.Value: rule/cluster-api-to-control-plane, TagSpecification.1.Tag.5.Key: Name,
    TagSpecification.1.Tag.5.Value: dev/cluster-api-to-control-plane, TagSpecification.1.Tag.6.Key: team, TagSpecification.1.Tag.6.Value: platform,
    Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-a85c53f900b5608c9}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-967295428284fd9ac, IpPermissions.1.FromPort: '6443', IpPermissions.1.Groups.1.GroupId: sg-5241dc53b0625c3c4,
    IpPermissions.1.IpProtocol: tcp, IpPermissions.1.ToPort: '6443', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: cost-centre, TagSpecification.1.Tag.1.Value: '4711', TagSpecification.1.Tag.2.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.2.Value: f5bfpk0tb844, TagSpecification.1.Tag.3.Key: team, TagSpecification.1.Tag.3.Value: platform,
    TagSpecification.1.Tag.4.Key: clusterwright/slot, TagSpecification.1.Tag.4.Value: rule/cluster-control-plane-api-from-balancer,
    TagSpecification.1.Tag.5.Key: Name, TagSpecification.1.Tag.5.Value: dev/cluster-control-plane-api-from-balancer, TagSpecification.1.Tag.6.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.6.Value: dev, Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-81b05334cf6996d5a}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-967295428284fd9ac, IpPermissions.1.FromPort: '6443', IpPermissions.1.Groups.1.GroupId: sg-2b2e3e8743d465e3f,
    IpPermissions.1.IpProtocol: tcp, IpPermissions.1.ToPort: '6443', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: Name, TagSpecification.1.Tag.1.Value: dev/cluster-control-plane-api-from-nodes, TagSpecification.1.Tag.2.Key: team,
    TagSpecification.1.Tag.2.Value: platform, TagSpecification.1.Tag.3.Key: clusterwright/cluster-name, TagSpecification.1.Tag.3.Value: dev,
    TagSpecification.1.Tag.4.Key: clusterwright/cluster-id, TagSpecification.1.Tag.4.Value: f5bfpk0tb844, TagSpecification.1.Tag.5.Key: cost-centre,
    TagSpecification.1.Tag.5.Value: '4711', TagSpecification.1.Tag.6.Key: clusterwright/slot, TagSpecification.1.Tag.6.Value: rule/cluster-control-plane-api-from-nodes,
    Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-440b72ccb85f3fbbb}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-967295428284fd9ac, IpPermissions.1.FromPort: '2379', IpPermissions.1.Groups.1.GroupId: sg-967295428284fd9ac,
    IpPermissions.1.IpProtocol: tcp, IpPermissions.1.ToPort: '2380', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: clusterwright/cluster-id, TagSpecification.1.Tag.1.Value: f5bfpk0tb844, TagSpecification.1.Tag.2.Key: team,
    TagSpecification.1.Tag.2.Value: platform, TagSpecification.1.Tag.3.Key: clusterwright/slot, TagSpecification.1.Tag.3.Value: rule/cluster-control-plane-etcd,
    TagSpecification.1.Tag.4.Key: Name, TagSpecification.1.Tag.4.Value: dev/cluster-control-plane-etcd, TagSpecification.1.Tag.5.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.5.Value: dev, TagSpecification.1.Tag.6.Key: cost-centre, TagSpecification.1.Tag.6.Value: '4711',
    Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-1e2f6288811719cc8}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupEgress, GroupId: sg-2b2e3e8743d465e3f, IpPermissions.1.IpProtocol: '-1', IpPermissions.1.IpRanges.1.CidrIp: 0.0.0.0/0,
    TagSpecification.1.ResourceType: security-group-rule, TagSpecification.1.Tag.1.Key: clusterwright/cluster-name, TagSpecification.1.Tag.1.Value: dev,
    TagSpecification.1.Tag.2.Key: cost-centre, TagSpecification.1.Tag.2.Value: '4711', TagSpecification.1.Tag.3.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.3.Value: f5bfpk0tb844, TagSpecification.1.Tag.4.Key: team, TagSpecification.1.Tag.4.Value: platform,
    TagSpecification.1.Tag.5.Key: clusterwright/slot, TagSpecification.1.Tag.5.Value: rule/cluster-node-outbound, TagSpecification.1.Tag.6.Key: Name,
    TagSpecification.1.Tag.6.Value: dev/cluster-node-outbound, Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-078b76accad674a8c}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-2b2e3e8743d465e3f, IpPermissions.1.FromPort: '10250', IpPermissions.1.Groups.1.GroupId: sg-2b2e3e8743d465e3f,
    IpPermissions.1.IpProtocol: tcp, IpPermissions.1.ToPort: '10250', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: Name, TagSpecification.1.Tag.1.Value: dev/cluster-node-kubelet, TagSpecification.1.Tag.2.Key: cost-centre,
    TagSpecification.1.Tag.2.Value: '4711', TagSpecification.1.Tag.3.Key: team, TagSpecification.1.Tag.3.Value: platform,
    TagSpecification.1.Tag.4.Key: clusterwright/cluster-id, TagSpecification.1.Tag.4.Value: f5bfpk0tb844, TagSpecification.1.Tag.5.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.5.Value: dev, TagSpecification.1.Tag.6.Key: clusterwright/slot, TagSpecification.1.Tag.6.Value: rule/cluster-node-kubelet,
    Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-56fe1c58afc940b61}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-2b2e3e8743d465e3f, IpPermissions.1.FromPort: '179', IpPermissions.1.Groups.1.GroupId: sg-2b2e3e8743d465e3f,
    IpPermissions.1.IpProtocol: tcp, IpPermissions.1.ToPort: '179', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: clusterwright/slot, TagSpecification.1.Tag.1.Value: rule/cluster-node-bgp, TagSpecification.1.Tag.2.Key: Name,
    TagSpecification.1.Tag.2.Value: dev/cluster-node-bgp, TagSpecification.1.Tag.3.Key: clusterwright/cluster-name, TagSpecification.1.Tag.3.Value: dev,
    TagSpecification.1.Tag.4.Key: cost-centre, TagSpecification.1.Tag.4.Value: '4711', TagSpecification.1.Tag.5.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.5.Value: f5bfpk0tb844, TagSpecification.1.Tag.6.Key: team, TagSpecification.1.Tag.6.Value: platform,
    Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-6d13a3ab515ff947f}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-2b2e3e8743d465e3f, IpPermissions.1.Groups.1.GroupId: sg-2b2e3e8743d465e3f,
    IpPermissions.1.IpProtocol: '4', TagSpecification.1.ResourceType: security-group-rule, TagSpecification.1.Tag.1.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.1.Value: f5bfpk0tb844, TagSpecification.1.Tag.2.Key: clusterwright/cluster-name, TagSpecification.1.Tag.2.Value: dev,
    TagSpecification.1.Tag.3.Key: clusterwright/slot, TagSpecification.1.Tag.3.Value: rule/cluster-node-ip-in-ip, TagSpecification.1.Tag.4.Key: Name,
    TagSpecification.1.Tag.4.Value: dev/cluster-node-ip-in-ip, TagSpecification.1.Tag.5.Key: cost-centre, TagSpecification.1.Tag.5.Value: '4711',
    TagSpecification.1.Tag.6.Key: team, TagSpecification.1.Tag.6.Value: platform, Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-0b2a2ecdb59b92cf0}
- service: ec2
  parameters: {Action: AuthorizeSecurityGroupIngress, GroupId: sg-5241dc53b0625c3c4, IpPermissions.1.FromPort: '6443', IpPermissions.1.IpProtocol: tcp,
    IpPermissions.1.IpRanges.1.CidrIp: 127.7.151.173/32, IpPermissions.1.ToPort: '6443', TagSpecification.1.ResourceType: security-group-rule,
    TagSpecification.1.Tag.1.Key: Name, TagSpecification.1.Tag.1.Value: dev/cluster-api-from-nat-us-west-2a, TagSpecification.1.Tag.2.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.2.Value: dev, TagSpecification.1.Tag.3.Key: cost-centre, TagSpecification.1.Tag.3.Value: '4711',
    TagSpecification.1.Tag.4.Key: clusterwright/cluster-id, TagSpecification.1.Tag.4.Value: f5bfpk0tb844, TagSpecification.1.Tag.5.Key: team,
    TagSpecification.1.Tag.5.Value: platform, TagSpecification.1.Tag.6.Key: clusterwright/slot, TagSpecification.1.Tag.6.Value: rule/cluster-api-from-nat-us-west-2a,
    Version: '2016-11-15'}
  ids: {/securityGroupRuleSet/0/securityGroupRuleId: sgr-28a3a8e37172d08c0}
- service: elasticloadbalancing
  parameters: {Action: CreateLoadBalancer, Name: cw-dev-cluster-f5bfpk0tb844, SecurityGroups.member.1: sg-5241dc53b0625c3c4,
    Subnets.member.1: subnet-4a98f4887b119f6b5, Subnets.member.2: subnet-31ae6f527ba005a44, Tags.member.1.Key: team, Tags.member.1.Value: platform,
    Tags.member.2.Key: clusterwright/cluster-id, Tags.member.2.Value: f5bfpk0tb844, Tags.member.3.Key: Name, Tags.member.3.Value: dev/cluster,
    Tags.member.4.Key: clusterwright/slot, Tags.member.4.Value: balancer/cluster, Tags.member.5.Key: clusterwright/cluster-name,
    Tags.member.5.Value: dev, Tags.member.6.Key: cost-centre, Tags.member.6.Value: '4711', Type: network, Version: '2015-12-01'}
  ids: {/CreateLoadBalancerResult/LoadBalancers/0/DNSName: cw-dev-cluster-f5bfpk0tb844-ed2c24d1d1287041.elb.invalid, /CreateLoadBalancerResult/LoadBalancers/0/LoadBalancerArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:loadbalancer/app/cw-dev-cluster-f5bfpk0tb844/ed2c24d1d1287041'}
- service: ec2
  parameters: {Action: CreateRoute, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: nat-06a0a33e0ac3c13eb, RouteTableId: rtb-063391f8cde17a233,
    Version: '2016-11-15'}
- service: ec2
  parameters: {Action: CreateRoute, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: nat-06a0a33e0ac3c13eb, RouteTableId: rtb-2b3ee19e8ca65d332,
    Version: '2016-11-15'}
- service: ssm
  target: AmazonSSM.PutParameter
  parameters:
    Name: /clusterwright/f5bfpk0tb844/receipts/c311c034c5d7e379
    Value: 0fc1e39abbeb 212cf5d882c9 3f38580c67dd 532cfbe38923 618df151dd5c 6e85e3d5c3de 7a6cf94208e7 8bdcdd235896 973396e6c412
      9c40a0fc39b5 9ccb10ca5064 a758ce480599 b425431eb209 c76ecf79a4d1 d47a73476430 d529ef68df7d d640ba508a8e f35df6bbff96
      f7043c13a817 fd7249531333
    Type: String
    Tags:
    - {Key: clusterwright/cluster-id, Value: f5bfpk0tb844}
    - {Key: clusterwright/cluster-name, Value: dev}
    - {Key: cost-centre, Value: '4711'}
    - {Key: team, Value: platform}
- service: ec2
  parameters: {Action: RunInstances, BlockDeviceMapping.1.DeviceName: /dev/sda1, BlockDeviceMapping.1.Ebs.DeleteOnTermination: 'true',
    BlockDeviceMapping.1.Ebs.Encrypted: 'true', BlockDeviceMapping.1.Ebs.VolumeSize: '50', BlockDeviceMapping.1.Ebs.VolumeType: gp3,
    ClientToken: terraform-20261229101027871700000005, CreditSpecification.CpuCredits: unlimited, DisableApiTermination: 'false',
    EbsOptimized: 'false', HibernationOptions.Configured: 'false', IamInstanceProfile.Name: cw-dev-cluster-control-plane-profile-f5bfpk0tb844,
    ImageId: ami-0a000000000000002, InstanceType: t3.large, MaxCount: '1', MetadataOptions.HttpEndpoint: enabled, MetadataOptions.HttpProtocolIpv6: disabled,
    MetadataOptions.HttpPutResponseHopLimit: '1', MetadataOptions.HttpTokens: required, MinCount: '1', Monitoring.Enabled: 'false',
    NetworkInterface.1.AssociatePublicIpAddress: 'false', NetworkInterface.1.DeviceIndex: '0', NetworkInterface.1.SecurityGroupId.1: sg-ac239045e0c33a3c2,
    NetworkInterface.1.SecurityGroupId.2: sg-967295428284fd9ac, NetworkInterface.1.SecurityGroupId.3: sg-2b2e3e8743d465e3f,
    NetworkInterface.1.SubnetId: subnet-ff02b01ff95d5b7d8, Placement.AvailabilityZone: '', TagSpecification.1.ResourceType: instance,
    TagSpecification.1.Tag.1.Key: kubernetes.io/cluster/clusterwright-f5bfpk0tb844, TagSpecification.1.Tag.1.Value: owned,
    TagSpecification.1.Tag.2.Key: Name, TagSpecification.1.Tag.2.Value: dev/cluster-control-plane-0, TagSpecification.1.Tag.3.Key: cost-centre,
    TagSpecification.1.Tag.3.Value: '4711', TagSpecification.1.Tag.4.Key: team, TagSpecification.1.Tag.4.Value: platform,
    TagSpecification.1.Tag.5.Key: clusterwright/cluster-id, TagSpecification.1.Tag.5.Value: f5bfpk0tb844, TagSpecification.1.Tag.6.Key: clusterwright/slot,
    TagSpecification.1.Tag.6.Value: instance/cluster-control-plane-0, TagSpecification.1.Tag.7.Key: clusterwright/cluster-name,
    TagSpecification.1.Tag.7.Value: dev, UserData: I2Nsb3VkLWNvbmZpZwoic3NoX2F1dGhvcml6ZWRfa2V5cyI6Ci0gInNzaC1yc2EgQUFBQUIzTnphQzF5YzJFQUFBQURBUUFCQUFBQUFRQzcgb3BzQGV4YW1wbGUuY29tIgotICJzc2gtZWQyNTUxOSBBQUFBQzNOemFDMWxaREkxTlRFNUFBQUFJQT09IG9wc0BleGFtcGxlLmNvbSIKIndyaXRlX2ZpbGVzIjoKLSAicGF0aCI6ICIvZXRjL2NsdXN0ZXJ3cmlnaHQvZmV0Y2hfcGF5bG9hZC5weSIKICAicGVybWlzc2lvbnMiOiAiMDYwMCIKICAiY29udGVudCI6ICJcIlwiXCJSdW5zIG9uIHRoZSBtYWNoaW5lOiBmZXRjaGVzIGl0cyBjbG91ZC1jb25maWcgZnJvbSBTZWNyZXRzIE1hbmFnZXIsIGFuZCBhcHBsaWVzIGl0LlxuXG5TdG9jayBVYnVudHUgaGFzIG5vIEFXUyBjbGllbnQsIHNvIHRoaXMgdXNlcyBvbmx5IHdoYXQgY2xvdWQtaW5pdCBpdHNlbGYgbmVlZHMuXG5cIlwiXCJcblxuaW1wb3J0IGJhc2U2NFxuaW1wb3J0IGd6aXBcbmltcG9ydCBoYXNobGliXG5pbXBvcnQgaG1hY1xuaW1wb3J0IGpzb25cbmltcG9ydCBvc1xuaW1wb3J0IHN1YnByb2Nlc3NcbmltcG9ydCBzeXNcbmltcG9ydCB0aW1lXG5pbXBvcnQgdXJsbGliLnJlcXVlc3RcbmZyb20gcGF0aGxpYiBpbXBvcnQgUGF0aFxuXG5pbXBvcnQgeWFtbFxuXG5ERUFETElORV9TRUNPTkRTID0gNyAqIDI0ICogMzYwMCAgIyBhIHJ1biB0aGF0IGZhaWxlZCBhZnRlciB0aGUgbGF1bmNoIG1heSBiZSByZXN1bWVkIGRheXMgbGF0ZXJcbk1FVEFEQVRBID0gb3MuZW52aXJvbi5nZXQoXCJBV1NfRUMyX01FVEFEQVRBX1NFUlZJQ0VfRU5EUE9JTlRcIiwgXCJodHRwOi8vMTY5LjI1NC4xNjkuMjU0XCIpXG5cblxuZGVmIGNhbGwodXJsOiBzdHIsIG1ldGhvZDogc3RyLCBoZWFkZXJzOiBcImRpY3Rbc3RyLCBzdHJdXCIsIGJvZHk6IFwiYnl0ZXMgfCBOb25lXCIgPSBOb25lKSAtPiBzdHI6XG4gICAgd2l0aCB1cmxsaWIucmVxdWVzdC51cmxvcGVuKHVybGxpYi5yZXF1ZXN0LlJlcXVlc3QodXJsLCBib2R5LCBoZWFkZXJzLCBtZXRob2Q9bWV0aG9kKSwgdGltZW91dD0yMCkgYXMgcmVwbHk6XG4gICAgICAgIHJldHVybiBzdHIocmVwbHkucmVhZCgpLmRlY29kZSgpKVxuXG5cbmRlZiBtZXRhZGF0YShwYXRoOiBzdHIpIC0+IHN0cjpcbiAgICB0b2tlbiA9IGNhbGwoZlwie01FVEFEQVRBfS9sYXRlc3QvYXBpL3Rva2VuXCIsIFwiUFVUXCIsIHtcIlgtYXdzLWVjMi1tZXRhZGF0YS10b2tlbi10dGwtc2Vjb25kc1wiOiBcIjYwXCJ9KVxuICAgIHJldHVybiBjYWxsKGZcIntNRVRBREFUQX0vbGF0ZXN0L21ldGEtZGF0YS97cGF0aH1cIiwgXCJHRVRcIiwge1wiWC1hd3MtZWMyLW1ldGFkYXRhLXRva2VuXCI6IHRva2VufSkuc3RyaXAoKVxuXG5cbmRlZiByZWFkX3NlY3JldChyZWdpb246IHN0ciwgbmFtZTogc3RyKSAtPiBzdHI6XG4gICAgcm9sZSA9IGpzb24ubG9hZHMobWV0YWRhdGEoXCJpYW0vc2VjdXJpdHktY3JlZGVudGlhbHMvXCIgKyBtZXRhZGF0YShcImlhbS9zZWN1cml0eS1jcmVkZW50aWFscy9cIikpKVxuICAgIHVybCA9IG9zLmVudmlyb24uZ2V0KFwiQVdTX0VORFBPSU5UX1VSTFwiKSBvciBmXCJodHRwczovL3NlY3JldHNtYW5hZ2VyLntyZWdpb259LnttZXRhZGF0YSgnc2VydmljZXMvZG9tYWluJyl9XCJcbiAgICBib2R5ID0ganNvbi5kdW1wcyh7XCJTZWNyZXRJZFwiOiBuYW1lfSkuZW5jb2RlKClcbiAgICBub3cgPSB0aW1lLnN0cmZ0aW1lKFwiJVklbSVkVCVIJU0lU1pcIiwgdGltZS5nbXRpbWUoKSlcbiAgICBoZWFkZXJzID0geyAgIyBpbiB0aGUgb3JkZXIgdGhhdCB0aGUgc2lnbmF0dXJlIHdhbnRzXG4gICAgICAgIFwiY29udGVudC10eXBlXCI6IFwiYXBwbGljYXRpb24veC1hbXotanNvbi0xLjFcIixcbiAgICAgICAgXCJob3N0XCI6IHVybC5zcGxpdChcIi9cIilbMl0sXG4gICAgICAgIFwieC1hbXotZGF0ZVwiOiBub3csXG4gICAgICAgIFwieC1hbXotc2VjdXJpdHktdG9rZW5cIjogcm9sZVtcIlRva2VuXCJdLFxuICAgICAgICBcIngtYW16LXRhcmdldFwiOiBcInNlY3JldHNtYW5hZ2VyLkdldFNlY3JldFZhbHVlXCIsXG4gICAgfVxuICAgIHNpZ25lZCA9IFwiO1wiLmpvaW4oaGVhZGVycylcbiAgICBsaW5lcyA9IFwiXCIuam9pbihmXCJ7a2V5fTp7dmFsdWV9XFxuXCIgZm9yIGtleSwgdmFsdWUgaW4gaGVhZGVycy5pdGVtcygpKVxuICAgIHJlcXVlc3QgPSBmXCJQT1NUXFxuL1xcblxcbntsaW5lc31cXG57c2lnbmVkfVxcbntoYXNobGliLnNoYTI1Nihib2R5KS5oZXhkaWdlc3QoKX1cIlxuICAgIHNjb3BlID0gZlwie25vd1s6OF19L3tyZWdpb259L3NlY3JldHNtYW5hZ2VyL2F3czRfcmVxdWVzdFwiXG4gICAgdG9fc2lnbiA9IGZcIkFXUzQtSE1BQy1TSEEyNTZcXG57bm93fVxcbntzY29wZX1cXG57aGFzaGxpYi5zaGEyNTYocmVxdWVzdC5lbmNvZGUoKSkuaGV4ZGlnZXN0KCl9XCJcbiAgICBrZXkgPSAoXCJBV1M0XCIgKyByb2xlW1wiU2VjcmV0QWNjZXNzS2V5XCJdKS5lbmNvZGUoKVxuICAgIGZvciBwYXJ0IGluIFsqc2NvcGUuc3BsaXQoXCIvXCIpLCB0b19zaWduXTpcbiAgICAgICAga2V5ID0gaG1hYy5kaWdlc3Qoa2V5LCBwYXJ0LmVuY29kZSgpLCBcInNoYTI1NlwiKVxuICAgIGhlYWRlcnNbXCJhdXRob3JpemF0aW9uXCJdID0gKFxuICAgICAgICBmXCJBV1M0LUhNQUMtU0hBMjU2IENyZWRlbnRpYWw9e3JvbGVbJ0FjY2Vzc0tleUlkJ119L3tzY29wZX0sIFNpZ25lZEhlYWRlcnM9e3NpZ25lZH0sIFNpZ25hdHVyZT17a2V5LmhleCgpfVwiXG4gICAgKVxuICAgIHJldHVybiBzdHIoanNvbi5sb2FkcyhjYWxsKHVybCwgXCJQT1NUXCIsIGhlYWRlcnMsIGJvZHkpKVtcIlNlY3JldFN0cmluZ1wiXSlcblxuXG5kZWYgd2FpdF9mb3JfcGF5bG9hZChyZWdpb246IHN0ciwgcHJlZml4OiBzdHIpIC0+IHN0cjpcbiAgICBcIlwiXCJUaGUgcGF5bG9hZCBpcyB3cml0dGVuIG9ubHkgYWZ0ZXIgUHVsdW1pIGhhcyByZWNvcmRlZCB0aGlzIGluc3RhbmNlLlwiXCJcIlxuICAgIGJlZ2FuID0gdGltZS5tb25vdG9uaWMoKVxuICAgIHdoaWxlICh3YWl0ZWQgOj0gdGltZS5tb25vdG9uaWMoKSAtIGJlZ2FuKSA8IERFQURMSU5FX1NFQ09ORFM6XG4gICAgICAgIHRyeTpcbiAgICAgICAgICAgIHJldHVybiByZWFkX3NlY3JldChyZWdpb24sIHByZWZpeCArIG1ldGFkYXRhKFwiaW5zdGFuY2UtaWRcIikpXG4gICAgICAgIGV4Y2VwdCBPU0Vycm9yIGFzIGVycm9yOlxuICAgICAgICAgICAgcHJpbnQoZlwiY2x1c3RlcndyaWdodDogd2FpdGluZyBmb3IgdGhlIGJvb3QgcGF5bG9hZCAoe2Vycm9yfSlcIiwgZmx1c2g9VHJ1ZSlcbiAgICAgICAgICAgIHRpbWUuc2xlZXAoNSBpZiB3YWl0ZWQgPCA5MDAgZWxzZSA2MClcbiAgICBzeXMuZXhpdChcImNsdXN0ZXJ3cmlnaHQ6IG5vIGJvb3QgcGF5bG9hZCBjYW1lOyBydW4gYHB1bHVtaSB1cGAsIHRoZW4gdGhpcyBzY3JpcHQgYWdhaW5cIilcblxuXG5kZWYgbWFpbihyZWdpb246IHN0ciwgcHJlZml4OiBzdHIpIC0+IE5vbmU6XG4gICAgY29uZmlnID0geWFtbC5zYWZlX2xvYWQoZ3ppcC5kZWNvbXByZXNzKGJhc2U2NC5iNjRkZWNvZGUod2FpdF9mb3JfcGF5bG9hZChyZWdpb24sIHByZWZpeCkpKSlcbiAgICBmb3IgZmlsZSBpbiBjb25maWdbXCJ3cml0ZV9maWxlc1wiXTpcbiAgICAgICAgcGF0aCA9IFBhdGgoZmlsZVtcInBhdGhcIl0pXG4gICAgICAgIHBhdGgucGFyZW50Lm1rZGlyKHBhcmVudHM9VHJ1ZSwgZXhpc3Rfb2s9VHJ1ZSlcbiAgICAgICAgcGF0aC50b3VjaCgwbzYwMClcbiAgICAgICAgcGF0aC5jaG1vZChpbnQoZmlsZVtcInBlcm1pc3Npb25zXCJdLCA4KSlcbiAgICAgICAgcGF0aC53cml0ZV90ZXh0KGZpbGVbXCJjb250ZW50XCJdLCBlbmNvZGluZz1cInV0Zi04XCIpXG4gICAgZm9yIGNvbW1hbmQgaW4gY29uZmlnW1wicnVuY21kXCJdOlxuICAgICAgICBpZiBzdGF0dXMgOj0gc3VicHJvY2Vzcy5jYWxsKGNvbW1hbmQpOlxuICAgICAgICAgICAgc3lzLmV4aXQoc3RhdHVzKVxuXG5cbmlmIF9fbmFtZV9fID09IFwiX19tYWluX19cIjpcbiAgICBtYWluKCpzeXMuYXJndlsxOl0pXG4iCiJydW5jbWQiOgotIC0gInB5dGhvbjMiCiAgLSAiL2V0Yy9jbHVzdGVyd3JpZ2h0L2ZldGNoX3BheWxvYWQucHkiCiAgLSAidXMtd2VzdC0yIgogIC0gImNsdXN0ZXJ3cmlnaHQvZjViZnBrMHRiODQ0LyIK,
    Version: '2016-11-15'}
  ids: {/instancesSet/0/networkInterfaceSet/0/privateIpAddress: 10.0.0.4, /instancesSet/0/instanceId: i-455afb4995b8407a7,
    /instancesSet/0/blockDeviceMapping/0/ebs/volumeId: vol-65e6514f52a0aa9f5, /instancesSet/0/networkInterfaceSet/0/networkInterfaceId: eni-6763d608041256c38,
    /instancesSet/0/privateDnsName: ip-10-0-0-4.us-west-2.compute.internal}
- service: ec2
  parameters: {Action: RunInstances, BlockDeviceMapping.1.DeviceName: /dev/sda1, BlockDeviceMapping.1.Ebs.DeleteOnTermination: 'true',
    BlockDeviceMapping.1.Ebs.Encrypted: 'true', BlockDeviceMapping.1.Ebs.VolumeSize: '50', BlockDeviceMapping.1.Ebs.VolumeType: gp3,
    ClientToken: terraform-20261229101027881300000006, CreditSpecification.CpuCredits: unlimited, DisableApiTermination: 'false',
    EbsOptimized: 'false', HibernationOptions.Configured: 'false', IamInstanceProfile.Name: cw-dev-cluster-worker-profile-f5bfpk0tb844,
    ImageId: ami-0a000000000000002, InstanceType: t3.large, MaxCount: '1', MetadataOptions.HttpEndpoint: enabled, MetadataOptions.HttpProtocolIpv6: disabled,
    MetadataOptions.HttpPutResponseHopLimit: '1', MetadataOptions.HttpTokens: required, MinCount: '1', Monitoring.Enabled: 'false',
    NetworkInterface.1.AssociatePublicIpAddress: 'false', NetworkInterface.1.DeviceIndex: '0', NetworkInterface.1.SecurityGroupId.1: sg-ac239045e0c33a3c2,
    NetworkInterface.1.SecurityGroupId.2: sg-2b2e3e8743d465e3f, NetworkInterface.1.SubnetId: subnet-3aa921fb1f1edc2f8, Placement.AvailabilityZone: '',
    TagSpecification.1.ResourceType: instance, TagSpecification.1.Tag.1.Key: cost-centre, TagSpecification.1.Tag.1.Value: '4711',
    TagSpecification.1.Tag.2.Key: Name, TagSpecification.1.Tag.2.Value: dev/cluster-general-1, TagSpecification.1.Tag.3.Key: clusterwright/cluster-id,
    TagSpecification.1.Tag.3.Value: f5bfpk0tb844, TagSpecification.1.Tag.4.Key: team, TagSpecification.1.Tag.4.Value: platform,
    TagSpecification.1.Tag.5.Key: clusterwright/cluster-name, TagSpecification.1.Tag.5.Value: dev, TagSpecification.1.Tag.6.Key: clusterwright/slot,
    TagSpecification.1.Tag.6.Value: instance/cluster-general-1, TagSpecification.1.Tag.7.Key: kubernetes.io/cluster/clusterwright-f5bfpk0tb844,
    TagSpecification.1.Tag.7.Value: owned, UserData: I2Nsb3VkLWNvbmZpZwoic3NoX2F1dGhvcml6ZWRfa2V5cyI6Ci0gInNzaC1yc2EgQUFBQUIzTnphQzF5YzJFQUFBQURBUUFCQUFBQUFRQzcgb3BzQGV4YW1wbGUuY29tIgotICJzc2gtZWQyNTUxOSBBQUFBQzNOemFDMWxaREkxTlRFNUFBQUFJQT09IG9wc0BleGFtcGxlLmNvbSIKIndyaXRlX2ZpbGVzIjoKLSAicGF0aCI6ICIvZXRjL2NsdXN0ZXJ3cmlnaHQvZmV0Y2hfcGF5bG9hZC5weSIKICAicGVybWlzc2lvbnMiOiAiMDYwMCIKICAiY29udGVudCI6ICJcIlwiXCJSdW5zIG9uIHRoZSBtYWNoaW5lOiBmZXRjaGVzIGl0cyBjbG91ZC1jb25maWcgZnJvbSBTZWNyZXRzIE1hbmFnZXIsIGFuZCBhcHBsaWVzIGl0LlxuXG5TdG9jayBVYnVudHUgaGFzIG5vIEFXUyBjbGllbnQsIHNvIHRoaXMgdXNlcyBvbmx5IHdoYXQgY2xvdWQtaW5pdCBpdHNlbGYgbmVlZHMuXG5cIlwiXCJcblxuaW1wb3J0IGJhc2U2NFxuaW1wb3J0IGd6aXBcbmltcG9ydCBoYXNobGliXG5pbXBvcnQgaG1hY1xuaW1wb3J0IGpzb25cbmltcG9ydCBvc1xuaW1wb3J0IHN1YnByb2Nlc3NcbmltcG9ydCBzeXNcbmltcG9ydCB0aW1lXG5pbXBvcnQgdXJsbGliLnJlcXVlc3RcbmZyb20gcGF0aGxpYiBpbXBvcnQgUGF0aFxuXG5pbXBvcnQgeWFtbFxuXG5ERUFETElORV9TRUNPTkRTID0gNyAqIDI0ICogMzYwMCAgIyBhIHJ1biB0aGF0IGZhaWxlZCBhZnRlciB0aGUgbGF1bmNoIG1heSBiZSByZXN1bWVkIGRheXMgbGF0ZXJcbk1FVEFEQVRBID0gb3MuZW52aXJvbi5nZXQoXCJBV1NfRUMyX01FVEFEQVRBX1NFUlZJQ0VfRU5EUE9JTlRcIiwgXCJodHRwOi8vMTY5LjI1NC4xNjkuMjU0XCIpXG5cblxuZGVmIGNhbGwodXJsOiBzdHIsIG1ldGhvZDogc3RyLCBoZWFkZXJzOiBcImRpY3Rbc3RyLCBzdHJdXCIsIGJvZHk6IFwiYnl0ZXMgfCBOb25lXCIgPSBOb25lKSAtPiBzdHI6XG4gICAgd2l0aCB1cmxsaWIucmVxdWVzdC51cmxvcGVuKHVybGxpYi5yZXF1ZXN0LlJlcXVlc3QodXJsLCBib2R5LCBoZWFkZXJzLCBtZXRob2Q9bWV0aG9kKSwgdGltZW91dD0yMCkgYXMgcmVwbHk6XG4gICAgICAgIHJldHVybiBzdHIocmVwbHkucmVhZCgpLmRlY29kZSgpKVxuXG5cbmRlZiBtZXRhZGF0YShwYXRoOiBzdHIpIC0+IHN0cjpcbiAgICB0b2tlbiA9IGNhbGwoZlwie01FVEFEQVRBfS9sYXRlc3QvYXBpL3Rva2VuXCIsIFwiUFVUXCIsIHtcIlgtYXdzLWVjMi1tZXRhZGF0YS10b2tlbi10dGwtc2Vjb25kc1wiOiBcIjYwXCJ9KVxuICAgIHJldHVybiBjYWxsKGZcIntNRVRBREFUQX0vbGF0ZXN0L21ldGEtZGF0YS97cGF0aH1cIiwgXCJHRVRcIiwge1wiWC1hd3MtZWMyLW1ldGFkYXRhLXRva2VuXCI6IHRva2VufSkuc3RyaXAoKVxuXG5cbmRlZiByZWFkX3NlY3JldChyZWdpb246IHN0ciwgbmFtZTogc3RyKSAtPiBzdHI6XG4gICAgcm9sZSA9IGpzb24ubG9hZHMobWV0YWRhdGEoXCJpYW0vc2VjdXJpdHktY3JlZGVudGlhbHMvXCIgKyBtZXRhZGF0YShcImlhbS9zZWN1cml0eS1jcmVkZW50aWFscy9cIikpKVxuICAgIHVybCA9IG9zLmVudmlyb24uZ2V0KFwiQVdTX0VORFBPSU5UX1VSTFwiKSBvciBmXCJodHRwczovL3NlY3JldHNtYW5hZ2VyLntyZWdpb259LnttZXRhZGF0YSgnc2VydmljZXMvZG9tYWluJyl9XCJcbiAgICBib2R5ID0ganNvbi5kdW1wcyh7XCJTZWNyZXRJZFwiOiBuYW1lfSkuZW5jb2RlKClcbiAgICBub3cgPSB0aW1lLnN0cmZ0aW1lKFwiJVklbSVkVCVIJU0lU1pcIiwgdGltZS5nbXRpbWUoKSlcbiAgICBoZWFkZXJzID0geyAgIyBpbiB0aGUgb3JkZXIgdGhhdCB0aGUgc2lnbmF0dXJlIHdhbnRzXG4gICAgICAgIFwiY29udGVudC10eXBlXCI6IFwiYXBwbGljYXRpb24veC1hbXotanNvbi0xLjFcIixcbiAgICAgICAgXCJob3N0XCI6IHVybC5zcGxpdChcIi9cIilbMl0sXG4gICAgICAgIFwieC1hbXotZGF0ZVwiOiBub3csXG4gICAgICAgIFwieC1hbXotc2VjdXJpdHktdG9rZW5cIjogcm9sZVtcIlRva2VuXCJdLFxuICAgICAgICBcIngtYW16LXRhcmdldFwiOiBcInNlY3JldHNtYW5hZ2VyLkdldFNlY3JldFZhbHVlXCIsXG4gICAgfVxuICAgIHNpZ25lZCA9IFwiO1wiLmpvaW4oaGVhZGVycylcbiAgICBsaW5lcyA9IFwiXCIuam9pbihmXCJ7a2V5fTp7dmFsdWV9XFxuXCIgZm9yIGtleSwgdmFsdWUgaW4gaGVhZGVycy5pdGVtcygpKVxuICAgIHJlcXVlc3QgPSBmXCJQT1NUXFxuL1xcblxcbntsaW5lc31cXG57c2lnbmVkfVxcbntoYXNobGliLnNoYTI1Nihib2R5KS5oZXhkaWdlc3QoKX1cIlxuICAgIHNjb3BlID0gZlwie25vd1s6OF19L3tyZWdpb259L3NlY3JldHNtYW5hZ2VyL2F3czRfcmVxdWVzdFwiXG4gICAgdG9fc2lnbiA9IGZcIkFXUzQtSE1BQy1TSEEyNTZcXG57bm93fVxcbntzY29wZX1cXG57aGFzaGxpYi5zaGEyNTYocmVxdWVzdC5lbmNvZGUoKSkuaGV4ZGlnZXN0KCl9XCJcbiAgICBrZXkgPSAoXCJBV1M0XCIgKyByb2xlW1wiU2VjcmV0QWNjZXNzS2V5XCJdKS5lbmNvZGUoKVxuICAgIGZvciBwYXJ0IGluIFsqc2NvcGUuc3BsaXQoXCIvXCIpLCB0b19zaWduXTpcbiAgICAgICAga2V5ID0gaG1hYy5kaWdlc3Qoa2V5LCBwYXJ0LmVuY29kZSgpLCBcInNoYTI1NlwiKVxuICAgIGhlYWRlcnNbXCJhdXRob3JpemF0aW9uXCJdID0gKFxuICAgICAgICBmXCJBV1M0LUhNQUMtU0hBMjU2IENyZWRlbnRpYWw9e3JvbGVbJ0FjY2Vzc0tleUlkJ119L3tzY29wZX0sIFNpZ25lZEhlYWRlcnM9e3NpZ25lZH0sIFNpZ25hdHVyZT17a2V5LmhleCgpfVwiXG4gICAgKVxuICAgIHJldHVybiBzdHIoanNvbi5sb2FkcyhjYWxsKHVybCwgXCJQT1NUXCIsIGhlYWRlcnMsIGJvZHkpKVtcIlNlY3JldFN0cmluZ1wiXSlcblxuXG5kZWYgd2FpdF9mb3JfcGF5bG9hZChyZWdpb246IHN0ciwgcHJlZml4OiBzdHIpIC0+IHN0cjpcbiAgICBcIlwiXCJUaGUgcGF5bG9hZCBpcyB3cml0dGVuIG9ubHkgYWZ0ZXIgUHVsdW1pIGhhcyByZWNvcmRlZCB0aGlzIGluc3RhbmNlLlwiXCJcIlxuICAgIGJlZ2FuID0gdGltZS5tb25vdG9uaWMoKVxuICAgIHdoaWxlICh3YWl0ZWQgOj0gdGltZS5tb25vdG9uaWMoKSAtIGJlZ2FuKSA8IERFQURMSU5FX1NFQ09ORFM6XG4gICAgICAgIHRyeTpcbiAgICAgICAgICAgIHJldHVybiByZWFkX3NlY3JldChyZWdpb24sIHByZWZpeCArIG1ldGFkYXRhKFwiaW5zdGFuY2UtaWRcIikpXG4gICAgICAgIGV4Y2VwdCBPU0Vycm9yIGFzIGVycm9yOlxuICAgICAgICAgICAgcHJpbnQoZlwiY2x1c3RlcndyaWdodDogd2FpdGluZyBmb3IgdGhlIGJvb3QgcGF5bG9hZCAoe2Vycm9yfSlcIiwgZmx1c2g9VHJ1ZSlcbiAgICAgICAgICAgIHRpbWUuc2xlZXAoNSBpZiB3YWl0ZWQgPCA5MDAgZWxzZSA2MClcbiAgICBzeXMuZXhpdChcImNsdXN0ZXJ3cmlnaHQ6IG5vIGJvb3QgcGF5bG9hZCBjYW1lOyBydW4gYHB1bHVtaSB1cGAsIHRoZW4gdGhpcyBzY3JpcHQgYWdhaW5cIilcblxuXG5kZWYgbWFpbihyZWdpb246IHN0ciwgcHJlZml4OiBzdHIpIC0+IE5vbmU6XG4gICAgY29uZmlnID0geWFtbC5zYWZlX2xvYWQoZ3ppcC5kZWNvbXByZXNzKGJhc2U2NC5iNjRkZWNvZGUod2FpdF9mb3JfcGF5bG9hZChyZWdpb24sIHByZWZpeCkpKSlcbiAgICBmb3IgZmlsZSBpbiBjb25maWdbXCJ3cml0ZV9maWxlc1wiXTpcbiAgICAgICAgcGF0aCA9IFBhdGgoZmlsZVtcInBhdGhcIl0pXG4gICAgICAgIHBhdGgucGFyZW50Lm1rZGlyKHBhcmVudHM9VHJ1ZSwgZXhpc3Rfb2s9VHJ1ZSlcbiAgICAgICAgcGF0aC50b3VjaCgwbzYwMClcbiAgICAgICAgcGF0aC5jaG1vZChpbnQoZmlsZVtcInBlcm1pc3Npb25zXCJdLCA4KSlcbiAgICAgICAgcGF0aC53cml0ZV90ZXh0KGZpbGVbXCJjb250ZW50XCJdLCBlbmNvZGluZz1cInV0Zi04XCIpXG4gICAgZm9yIGNvbW1hbmQgaW4gY29uZmlnW1wicnVuY21kXCJdOlxuICAgICAgICBpZiBzdGF0dXMgOj0gc3VicHJvY2Vzcy5jYWxsKGNvbW1hbmQpOlxuICAgICAgICAgICAgc3lzLmV4aXQoc3RhdHVzKVxuXG5cbmlmIF9fbmFtZV9fID09IFwiX19tYWluX19cIjpcbiAgICBtYWluKCpzeXMuYXJndlsxOl0pXG4iCiJydW5jbWQiOgotIC0gInB5dGhvbjMiCiAgLSAiL2V0Yy9jbHVzdGVyd3JpZ2h0L2ZldGNoX3BheWxvYWQucHkiCiAgLSAidXMtd2VzdC0yIgogIC0gImNsdXN0ZXJ3cmlnaHQvZjViZnBrMHRiODQ0LyIK,
    Version: '2016-11-15'}
  ids: {/instancesSet/0/networkInterfaceSet/0/privateIpAddress: 10.0.32.4, /instancesSet/0/instanceId: i-c4014cb9ff860f670,
    /instancesSet/0/blockDeviceMapping/0/ebs/volumeId: vol-a2b91de74de08af96, /instancesSet/0/networkInterfaceSet/0/networkInterfaceId: eni-d29f04963e1e4bb3b,
    /instancesSet/0/privateDnsName: ip-10-0-32-4.us-west-2.compute.internal}
- service: ec2
  parameters: {Action: RunInstances, BlockDeviceMapping.1.DeviceName: /dev/sda1, BlockDeviceMapping.1.Ebs.DeleteOnTermination: 'true',
    BlockDeviceMapping.1.Ebs.Encrypted: 'true', BlockDeviceMapping.1.Ebs.VolumeSize: '50', BlockDeviceMapping.1.Ebs.VolumeType: gp3,
    ClientToken: terraform-20261229101028008600000007, CreditSpecification.CpuCredits: unlimited, DisableApiTermination: 'false',
    EbsOptimized: 'false', HibernationOptions.Configured: 'false', IamInstanceProfile.Name: cw-dev-cluster-worker-profile-f5bfpk0tb844,
    ImageId: ami-0a000000000000002, InstanceType: t3.large, MaxCount: '1', MetadataOptions.HttpEndpoint: enabled, MetadataOptions.HttpProtocolIpv6: disabled,
    MetadataOptions.HttpPutResponseHopLimit: '1', MetadataOptions.HttpTokens: required, MinCount: '1', Monitoring.Enabled: 'false',
    NetworkInterface.1.AssociatePublicIpAddress: 'false', NetworkInterface.1.DeviceIndex: '0', NetworkInterface.1.SecurityGroupId.1: sg-ac239045e0c33a3c2,
    NetworkInterface.1.SecurityGroupId.2: sg-2b2e3e8743d465e3f, NetworkInterface.1.SubnetId: subnet-ff02b01ff95d5b7d8, Placement.AvailabilityZone: '',
    TagSpecification.1.ResourceType: instance, TagSpecification.1.Tag.1.Key: clusterwright/slot, TagSpecification.1.Tag.1.Value: instance/cluster-general-0,
    TagSpecification.1.Tag.2.Key: kubernetes.io/cluster/clusterwright-f5bfpk0tb844, TagSpecification.1.Tag.2.Value: owned,
    TagSpecification.1.Tag.3.Key: clusterwright/cluster-name, TagSpecification.1.Tag.3.Value: dev, TagSpecification.1.Tag.4.Key: team,
    TagSpecification.1.Tag.4.Value: platform, TagSpecification.1.Tag.5.Key: Name, TagSpecification.1.Tag.5.Value: dev/cluster-general-0,
    TagSpecification.1.Tag.6.Key: clusterwright/cluster-id, TagSpecification.1.Tag.6.Value: f5bfpk0tb844, TagSpecification.1.Tag.7.Key: cost-centre,
    TagSpecification.1.Tag.7.Value: '4711', UserData: I2Nsb3VkLWNvbmZpZwoic3NoX2F1dGhvcml6ZWRfa2V5cyI6Ci0gInNzaC1yc2EgQUFBQUIzTnphQzF5YzJFQUFBQURBUUFCQUFBQUFRQzcgb3BzQGV4YW1wbGUuY29tIgotICJzc2gtZWQyNTUxOSBBQUFBQzNOemFDMWxaREkxTlRFNUFBQUFJQT09IG9wc0BleGFtcGxlLmNvbSIKIndyaXRlX2ZpbGVzIjoKLSAicGF0aCI6ICIvZXRjL2NsdXN0ZXJ3cmlnaHQvZmV0Y2hfcGF5bG9hZC5weSIKICAicGVybWlzc2lvbnMiOiAiMDYwMCIKICAiY29udGVudCI6ICJcIlwiXCJSdW5zIG9uIHRoZSBtYWNoaW5lOiBmZXRjaGVzIGl0cyBjbG91ZC1jb25maWcgZnJvbSBTZWNyZXRzIE1hbmFnZXIsIGFuZCBhcHBsaWVzIGl0LlxuXG5TdG9jayBVYnVudHUgaGFzIG5vIEFXUyBjbGllbnQsIHNvIHRoaXMgdXNlcyBvbmx5IHdoYXQgY2xvdWQtaW5pdCBpdHNlbGYgbmVlZHMuXG5cIlwiXCJcblxuaW1wb3J0IGJhc2U2NFxuaW1wb3J0IGd6aXBcbmltcG9ydCBoYXNobGliXG5pbXBvcnQgaG1hY1xuaW1wb3J0IGpzb25cbmltcG9ydCBvc1xuaW1wb3J0IHN1YnByb2Nlc3NcbmltcG9ydCBzeXNcbmltcG9ydCB0aW1lXG5pbXBvcnQgdXJsbGliLnJlcXVlc3RcbmZyb20gcGF0aGxpYiBpbXBvcnQgUGF0aFxuXG5pbXBvcnQgeWFtbFxuXG5ERUFETElORV9TRUNPTkRTID0gNyAqIDI0ICogMzYwMCAgIyBhIHJ1biB0aGF0IGZhaWxlZCBhZnRlciB0aGUgbGF1bmNoIG1heSBiZSByZXN1bWVkIGRheXMgbGF0ZXJcbk1FVEFEQVRBID0gb3MuZW52aXJvbi5nZXQoXCJBV1NfRUMyX01FVEFEQVRBX1NFUlZJQ0VfRU5EUE9JTlRcIiwgXCJodHRwOi8vMTY5LjI1NC4xNjkuMjU0XCIpXG5cblxuZGVmIGNhbGwodXJsOiBzdHIsIG1ldGhvZDogc3RyLCBoZWFkZXJzOiBcImRpY3Rbc3RyLCBzdHJdXCIsIGJvZHk6IFwiYnl0ZXMgfCBOb25lXCIgPSBOb25lKSAtPiBzdHI6XG4gICAgd2l0aCB1cmxsaWIucmVxdWVzdC51cmxvcGVuKHVybGxpYi5yZXF1ZXN0LlJlcXVlc3QodXJsLCBib2R5LCBoZWFkZXJzLCBtZXRob2Q9bWV0aG9kKSwgdGltZW91dD0yMCkgYXMgcmVwbHk6XG4gICAgICAgIHJldHVybiBzdHIocmVwbHkucmVhZCgpLmRlY29kZSgpKVxuXG5cbmRlZiBtZXRhZGF0YShwYXRoOiBzdHIpIC0+IHN0cjpcbiAgICB0b2tlbiA9IGNhbGwoZlwie01FVEFEQVRBfS9sYXRlc3QvYXBpL3Rva2VuXCIsIFwiUFVUXCIsIHtcIlgtYXdzLWVjMi1tZXRhZGF0YS10b2tlbi10dGwtc2Vjb25kc1wiOiBcIjYwXCJ9KVxuICAgIHJldHVybiBjYWxsKGZcIntNRVRBREFUQX0vbGF0ZXN0L21ldGEtZGF0YS97cGF0aH1cIiwgXCJHRVRcIiwge1wiWC1hd3MtZWMyLW1ldGFkYXRhLXRva2VuXCI6IHRva2VufSkuc3RyaXAoKVxuXG5cbmRlZiByZWFkX3NlY3JldChyZWdpb246IHN0ciwgbmFtZTogc3RyKSAtPiBzdHI6XG4gICAgcm9sZSA9IGpzb24ubG9hZHMobWV0YWRhdGEoXCJpYW0vc2VjdXJpdHktY3JlZGVudGlhbHMvXCIgKyBtZXRhZGF0YShcImlhbS9zZWN1cml0eS1jcmVkZW50aWFscy9cIikpKVxuICAgIHVybCA9IG9zLmVudmlyb24uZ2V0KFwiQVdTX0VORFBPSU5UX1VSTFwiKSBvciBmXCJodHRwczovL3NlY3JldHNtYW5hZ2VyLntyZWdpb259LnttZXRhZGF0YSgnc2VydmljZXMvZG9tYWluJyl9XCJcbiAgICBib2R5ID0ganNvbi5kdW1wcyh7XCJTZWNyZXRJZFwiOiBuYW1lfSkuZW5jb2RlKClcbiAgICBub3cgPSB0aW1lLnN0cmZ0aW1lKFwiJVklbSVkVCVIJU0lU1pcIiwgdGltZS5nbXRpbWUoKSlcbiAgICBoZWFkZXJzID0geyAgIyBpbiB0aGUgb3JkZXIgdGhhdCB0aGUgc2lnbmF0dXJlIHdhbnRzXG4gICAgICAgIFwiY29udGVudC10eXBlXCI6IFwiYXBwbGljYXRpb24veC1hbXotanNvbi0xLjFcIixcbiAgICAgICAgXCJob3N0XCI6IHVybC5zcGxpdChcIi9cIilbMl0sXG4gICAgICAgIFwieC1hbXotZGF0ZVwiOiBub3csXG4gICAgICAgIFwieC1hbXotc2VjdXJpdHktdG9rZW5cIjogcm9sZVtcIlRva2VuXCJdLFxuICAgICAgICBcIngtYW16LXRhcmdldFwiOiBcInNlY3JldHNtYW5hZ2VyLkdldFNlY3JldFZhbHVlXCIsXG4gICAgfVxuICAgIHNpZ25lZCA9IFwiO1wiLmpvaW4oaGVhZGVycylcbiAgICBsaW5lcyA9IFwiXCIuam9pbihmXCJ7a2V5fTp7dmFsdWV9XFxuXCIgZm9yIGtleSwgdmFsdWUgaW4gaGVhZGVycy5pdGVtcygpKVxuICAgIHJlcXVlc3QgPSBmXCJQT1NUXFxuL1xcblxcbntsaW5lc31cXG57c2lnbmVkfVxcbntoYXNobGliLnNoYTI1Nihib2R5KS5oZXhkaWdlc3QoKX1cIlxuICAgIHNjb3BlID0gZlwie25vd1s6OF19L3tyZWdpb259L3NlY3JldHNtYW5hZ2VyL2F3czRfcmVxdWVzdFwiXG4gICAgdG9fc2lnbiA9IGZcIkFXUzQtSE1BQy1TSEEyNTZcXG57bm93fVxcbntzY29wZX1cXG57aGFzaGxpYi5zaGEyNTYocmVxdWVzdC5lbmNvZGUoKSkuaGV4ZGlnZXN0KCl9XCJcbiAgICBrZXkgPSAoXCJBV1M0XCIgKyByb2xlW1wiU2VjcmV0QWNjZXNzS2V5XCJdKS5lbmNvZGUoKVxuICAgIGZvciBwYXJ0IGluIFsqc2NvcGUuc3BsaXQoXCIvXCIpLCB0b19zaWduXTpcbiAgICAgICAga2V5ID0gaG1hYy5kaWdlc3Qoa2V5LCBwYXJ0LmVuY29kZSgpLCBcInNoYTI1NlwiKVxuICAgIGhlYWRlcnNbXCJhdXRob3JpemF0aW9uXCJdID0gKFxuICAgICAgICBmXCJBV1M0LUhNQUMtU0hBMjU2IENyZWRlbnRpYWw9e3JvbGVbJ0FjY2Vzc0tleUlkJ119L3tzY29wZX0sIFNpZ25lZEhlYWRlcnM9e3NpZ25lZH0sIFNpZ25hdHVyZT17a2V5LmhleCgpfVwiXG4gICAgKVxuICAgIHJldHVybiBzdHIoanNvbi5sb2FkcyhjYWxsKHVybCwgXCJQT1NUXCIsIGhlYWRlcnMsIGJvZHkpKVtcIlNlY3JldFN0cmluZ1wiXSlcblxuXG5kZWYgd2FpdF9mb3JfcGF5bG9hZChyZWdpb246IHN0ciwgcHJlZml4OiBzdHIpIC0+IHN0cjpcbiAgICBcIlwiXCJUaGUgcGF5bG9hZCBpcyB3cml0dGVuIG9ubHkgYWZ0ZXIgUHVsdW1pIGhhcyByZWNvcmRlZCB0aGlzIGluc3RhbmNlLlwiXCJcIlxuICAgIGJlZ2FuID0gdGltZS5tb25vdG9uaWMoKVxuICAgIHdoaWxlICh3YWl0ZWQgOj0gdGltZS5tb25vdG9uaWMoKSAtIGJlZ2FuKSA8IERFQURMSU5FX1NFQ09ORFM6XG4gICAgICAgIHRyeTpcbiAgICAgICAgICAgIHJldHVybiByZWFkX3NlY3JldChyZWdpb24sIHByZWZpeCArIG1ldGFkYXRhKFwiaW5zdGFuY2UtaWRcIikpXG4gICAgICAgIGV4Y2VwdCBPU0Vycm9yIGFzIGVycm9yOlxuICAgICAgICAgICAgcHJpbnQoZlwiY2x1c3RlcndyaWdodDogd2FpdGluZyBmb3IgdGhlIGJvb3QgcGF5bG9hZCAoe2Vycm9yfSlcIiwgZmx1c2g9VHJ1ZSlcbiAgICAgICAgICAgIHRpbWUuc2xlZXAoNSBpZiB3YWl0ZWQgPCA5MDAgZWxzZSA2MClcbiAgICBzeXMuZXhpdChcImNsdXN0ZXJ3cmlnaHQ6IG5vIGJvb3QgcGF5bG9hZCBjYW1lOyBydW4gYHB1bHVtaSB1cGAsIHRoZW4gdGhpcyBzY3JpcHQgYWdhaW5cIilcblxuXG5kZWYgbWFpbihyZWdpb246IHN0ciwgcHJlZml4OiBzdHIpIC0+IE5vbmU6XG4gICAgY29uZmlnID0geWFtbC5zYWZlX2xvYWQoZ3ppcC5kZWNvbXByZXNzKGJhc2U2NC5iNjRkZWNvZGUod2FpdF9mb3JfcGF5bG9hZChyZWdpb24sIHByZWZpeCkpKSlcbiAgICBmb3IgZmlsZSBpbiBjb25maWdbXCJ3cml0ZV9maWxlc1wiXTpcbiAgICAgICAgcGF0aCA9IFBhdGgoZmlsZVtcInBhdGhcIl0pXG4gICAgICAgIHBhdGgucGFyZW50Lm1rZGlyKHBhcmVudHM9VHJ1ZSwgZXhpc3Rfb2s9VHJ1ZSlcbiAgICAgICAgcGF0aC50b3VjaCgwbzYwMClcbiAgICAgICAgcGF0aC5jaG1vZChpbnQoZmlsZVtcInBlcm1pc3Npb25zXCJdLCA4KSlcbiAgICAgICAgcGF0aC53cml0ZV90ZXh0KGZpbGVbXCJjb250ZW50XCJdLCBlbmNvZGluZz1cInV0Zi04XCIpXG4gICAgZm9yIGNvbW1hbmQgaW4gY29uZmlnW1wicnVuY21kXCJdOlxuICAgICAgICBpZiBzdGF0dXMgOj0gc3VicHJvY2Vzcy5jYWxsKGNvbW1hbmQpOlxuICAgICAgICAgICAgc3lzLmV4aXQoc3RhdHVzKVxuXG5cbmlmIF9fbmFtZV9fID09IFwiX19tYWluX19cIjpcbiAgICBtYWluKCpzeXMuYXJndlsxOl0pXG4iCiJydW5jbWQiOgotIC0gInB5dGhvbjMiCiAgLSAiL2V0Yy9jbHVzdGVyd3JpZ2h0L2ZldGNoX3BheWxvYWQucHkiCiAgLSAidXMtd2VzdC0yIgogIC0gImNsdXN0ZXJ3cmlnaHQvZjViZnBrMHRiODQ0LyIK,
    Version: '2016-11-15'}
  ids: {/instancesSet/0/networkInterfaceSet/0/privateIpAddress: 10.0.0.5, /instancesSet/0/instanceId: i-53014cfd6b67175ec,
    /instancesSet/0/blockDeviceMapping/0/ebs/volumeId: vol-50730b35754835d60, /instancesSet/0/networkInterfaceSet/0/networkInterfaceId: eni-6c52c0000ea3d8351,
    /instancesSet/0/privateDnsName: ip-10-0-0-5.us-west-2.compute.internal}
- service: ec2
  parameters: {Action: CreateTags, ResourceId.1: vol-65e6514f52a0aa9f5, Tag.1.Key: clusterwright/cluster-id, Tag.1.Value: f5bfpk0tb844,
    Tag.2.Key: clusterwright/cluster-name, Tag.2.Value: dev, Tag.3.Key: team, Tag.3.Value: platform, Tag.4.Key: cost-centre,
    Tag.4.Value: '4711', Tag.5.Key: Name, Tag.5.Value: dev/cluster-control-plane-0, Version: '2016-11-15'}
- service: ec2
  parameters: {Action: CreateTags, ResourceId.1: vol-a2b91de74de08af96, Tag.1.Key: Name, Tag.1.Value: dev/cluster-general-1,
    Tag.2.Key: clusterwright/cluster-id, Tag.2.Value: f5bfpk0tb844, Tag.3.Key: cost-centre, Tag.3.Value: '4711', Tag.4.Key: team,
    Tag.4.Value: platform, Tag.5.Key: clusterwright/cluster-name, Tag.5.Value: dev, Version: '2016-11-15'}
- service: ec2
  parameters: {Action: CreateTags, ResourceId.1: vol-50730b35754835d60, Tag.1.Key: clusterwright/cluster-name, Tag.1.Value: dev,
    Tag.2.Key: clusterwright/cluster-id, Tag.2.Value: f5bfpk0tb844, Tag.3.Key: Name, Tag.3.Value: dev/cluster-general-0, Tag.4.Key: team,
    Tag.4.Value: platform, Tag.5.Key: cost-centre, Tag.5.Value: '4711', Version: '2016-11-15'}
- service: ec2
  parameters: {Action: DescribeVolumes, Version: '2016-11-15', VolumeId.1: vol-65e6514f52a0aa9f5}
  ids: {/volumeSet/0/kmsKeyId: 'arn:aws:kms:us-west-2:123456789012:key/024ecac4-2a86-49af-8844-e95767fd03cf'}
- service: secretsmanager
  target: secretsmanager.CreateSecret
  parameters:
    ClientRequestToken: terraform-20261229101038329200000008
    Description: ''
    Name: clusterwright/f5bfpk0tb844/i-455afb4995b8407a7
    Tags:
    - {Key: Name, Value: dev/cluster-control-plane-0}
    - {Key: clusterwright/cluster-name, Value: dev}
    - {Key: clusterwright/slot, Value: secret/cluster-control-plane-0}
    - {Key: cost-centre, Value: '4711'}
    - {Key: team, Value: platform}
    - {Key: clusterwright/cluster-id, Value: f5bfpk0tb844}
  ids: {/ARN: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/f5bfpk0tb844/i-455afb4995b8407a7-MMocmt'}
- service: secretsmanager
  target: secretsmanager.CreateSecret
  parameters:
    ClientRequestToken: terraform-20261229101038344100000009
    Description: ''
    Name: clusterwright/f5bfpk0tb844/i-53014cfd6b67175ec
    Tags:
    - {Key: Name, Value: dev/cluster-general-0}
    - {Key: clusterwright/cluster-name, Value: dev}
    - {Key: clusterwright/slot, Value: secret/cluster-general-0}
    - {Key: clusterwright/cluster-id, Value: f5bfpk0tb844}
    - {Key: cost-centre, Value: '4711'}
    - {Key: team, Value: platform}
  ids: {/ARN: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/f5bfpk0tb844/i-53014cfd6b67175ec-wXnNHO'}
- service: secretsmanager
  target: secretsmanager.PutResourcePolicy
  parameters: {ResourcePolicy: '{"Statement":[{"Action":["secretsmanager:GetSecretValue"],"Condition":{"ArnEquals":{"ec2:SourceInstanceARN":"arn:aws:ec2:us-west-2:123456789012:instance/i-455afb4995b8407a7"}},"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::123456789012:role/clusterwright/us-west-2/f5bfpk0tb844/cw-dev-cluster-control-plane-f5bfpk0tb844"},"Resource":"*"}],"Version":"2012-10-17"}',
    SecretId: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/f5bfpk0tb844/i-455afb4995b8407a7-MMocmt'}
- service: secretsmanager
  target: secretsmanager.PutResourcePolicy
  parameters: {ResourcePolicy: '{"Statement":[{"Action":["secretsmanager:GetSecretValue"],"Condition":{"ArnEquals":{"ec2:SourceInstanceARN":"arn:aws:ec2:us-west-2:123456789012:instance/i-53014cfd6b67175ec"}},"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::123456789012:role/clusterwright/us-west-2/f5bfpk0tb844/cw-dev-cluster-worker-f5bfpk0tb844"},"Resource":"*"}],"Version":"2012-10-17"}',
    SecretId: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/f5bfpk0tb844/i-53014cfd6b67175ec-wXnNHO'}
- service: secretsmanager
  target: secretsmanager.CreateSecret
  parameters:
    ClientRequestToken: terraform-2026122910103837910000000a
    Description: ''
    Name: clusterwright/f5bfpk0tb844/i-c4014cb9ff860f670
    Tags:
    - {Key: clusterwright/cluster-id, Value: f5bfpk0tb844}
    - {Key: clusterwright/slot, Value: secret/cluster-general-1}
    - {Key: Name, Value: dev/cluster-general-1}
    - {Key: cost-centre, Value: '4711'}
    - {Key: team, Value: platform}
    - {Key: clusterwright/cluster-name, Value: dev}
  ids: {/ARN: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/f5bfpk0tb844/i-c4014cb9ff860f670-wxZmzP'}
- service: secretsmanager
  target: secretsmanager.PutResourcePolicy
  parameters: {ResourcePolicy: '{"Statement":[{"Action":["secretsmanager:GetSecretValue"],"Condition":{"ArnEquals":{"ec2:SourceInstanceARN":"arn:aws:ec2:us-west-2:123456789012:instance/i-c4014cb9ff860f670"}},"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::123456789012:role/clusterwright/us-west-2/f5bfpk0tb844/cw-dev-cluster-worker-f5bfpk0tb844"},"Resource":"*"}],"Version":"2012-10-17"}',
    SecretId: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/f5bfpk0tb844/i-c4014cb9ff860f670-wxZmzP'}
- service: elasticloadbalancing
  parameters: {Action: ModifyLoadBalancerAttributes, Attributes.member.1.Key: access_logs.s3.enabled, Attributes.member.1.Value: 'false',
    Attributes.member.2.Key: dns_record.client_routing_policy, Attributes.member.2.Value: any_availability_zone, Attributes.member.3.Key: load_balancing.cross_zone.enabled,
    Attributes.member.3.Value: 'true', Attributes.member.4.Key: secondary_ips.auto_assigned.per_subnet, Attributes.member.4.Value: '0',
    Attributes.member.5.Key: deletion_protection.enabled, Attributes.member.5.Value: 'false', Attributes.member.6.Key: zonal_shift.config.enabled,
    Attributes.member.6.Value: 'false', LoadBalancerArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:loadbalancer/app/cw-dev-cluster-f5bfpk0tb844/ed2c24d1d1287041',
    Version: '2015-12-01'}
- service: elasticloadbalancing
  parameters: {Action: CreateListener, DefaultActions.member.1.Order: '1', DefaultActions.member.1.TargetGroupArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:targetgroup/cw-dev-cluster-f5bfpk0tb844/a0efa0b7c5446e18',
    DefaultActions.member.1.Type: forward, LoadBalancerArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:loadbalancer/app/cw-dev-cluster-f5bfpk0tb844/ed2c24d1d1287041',
    Port: '6443', Protocol: TCP, Tags.member.1.Key: cost-centre, Tags.member.1.Value: '4711', Tags.member.2.Key: clusterwright/cluster-name,
    Tags.member.2.Value: dev, Tags.member.3.Key: team, Tags.member.3.Value: platform, Tags.member.4.Key: Name, Tags.member.4.Value: dev/cluster,
    Tags.member.5.Key: clusterwright/cluster-id, Tags.member.5.Value: f5bfpk0tb844, Tags.member.6.Key: clusterwright/slot,
    Tags.member.6.Value: listener/cluster, Version: '2015-12-01'}
  ids: {/CreateListenerResult/Listeners/0/ListenerArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:listener/app/cw-dev-cluster-f5bfpk0tb844/ed2c24d1d1287041/ad0cc0aaca4a8b16'}
- service: elasticloadbalancing
  parameters: {Action: RegisterTargets, TargetGroupArn: 'arn:aws:elasticloadbalancing:us-west-2:123456789012:targetgroup/cw-dev-cluster-f5bfpk0tb844/a0efa0b7c5446e18',
    Targets.member.1.Id: i-455afb4995b8407a7, Version: '2015-12-01'}
- service: secretsmanager
  target: secretsmanager.PutSecretValue
  parameters: {ClientRequestToken: terraform-2026122910112344650000000b, SecretId: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/f5bfpk0tb844/i-53014cfd6b67175ec-wXnNHO',
    SecretString: (the state has it)}
- service: secretsmanager
  target: secretsmanager.PutSecretValue
  parameters: {ClientRequestToken: terraform-2026122910112346760000000c, SecretId: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/f5bfpk0tb844/i-c4014cb9ff860f670-wxZmzP',
    SecretString: (the state has it)}
- service: secretsmanager
  target: secretsmanager.PutSecretValue
  parameters: {ClientRequestToken: terraform-2026122910112349360000000d, SecretId: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:clusterwright/f5bfpk0tb844/i-455afb4995b8407a7-MMocmt',
    SecretString: (the state has it)}
- service: ssm
  target: AmazonSSM.PutParameter
  parameters:
    Name: /clusterwright/f5bfpk0tb844/receipts/55dfbdce8efaac6b
    Value: 17dbe89e038f 229f837c4c6f 25458a1341a0 267cf8c60d99 3e78871e9391 62f328f3941a a86fdf37d41a ec4f5260294e
    Type: String
    Tags:
    - {Key: clusterwright/cluster-id, Value: f5bfpk0tb844}
    - {Key: clusterwright/cluster-name, Value: dev}
    - {Key: cost-centre, Value: '4711'}
    - {Key: team, Value: platform}
