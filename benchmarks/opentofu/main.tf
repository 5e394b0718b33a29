# The same topology as stacks/Pulumi.aws.yaml. Each resource waits only for the resources that it refers to.

terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

variable "zones" { default = ["us-west-2a", "us-west-2b", "us-west-2c"] }
variable "control_planes" { default = 3 }
variable "workers" { default = 2 }
variable "trust_policy" { type = string }
variable "role_policies" { type = map(string) }
variable "backup_bucket" { type = string }
variable "user_data" { type = string }
variable "payloads" {
  type      = map(string)
  sensitive = true
}

locals {
  zones = { for slot, zone in var.zones : zone => slot }
  tags  = { cluster = "opentofu" }
  machines = merge(
    { for n in range(var.control_planes) : "control-plane-${n}" => { role = "control-plane", zone = element(var.zones, n) } },
    { for n in range(var.workers) : "general-${n}" => { role = "worker", zone = element(var.zones, n) } },
  )
  groups_of = { control-plane = ["node", "controllers", "control-plane"], worker = ["node", "controllers"] }
  ingress = {
    from-anywhere     = { group = "api", protocol = "tcp", from = 6443, to = 6443, peer = null }
    api-from-balancer = { group = "control-plane", protocol = "tcp", from = 6443, to = 6443, peer = "api" }
    api-from-nodes    = { group = "control-plane", protocol = "tcp", from = 6443, to = 6443, peer = "node" }
    etcd              = { group = "control-plane", protocol = "tcp", from = 2379, to = 2380, peer = "control-plane" }
    kubelet           = { group = "node", protocol = "tcp", from = 10250, to = 10250, peer = "node" }
    bgp               = { group = "node", protocol = "tcp", from = 179, to = 179, peer = "node" }
    ip-in-ip          = { group = "node", protocol = "4", from = null, to = null, peer = "node" }
  }
}

resource "aws_vpc" "main" {
  cidr_block           = "10.0.0.0/16"
  enable_dns_support   = true
  enable_dns_hostnames = true
  tags                 = local.tags
}

resource "aws_internet_gateway" "main" {
  tags = local.tags
}

resource "aws_internet_gateway_attachment" "main" {
  internet_gateway_id = aws_internet_gateway.main.id
  vpc_id              = aws_vpc.main.id
}

resource "aws_subnet" "private" {
  for_each          = local.zones
  vpc_id            = aws_vpc.main.id
  availability_zone = each.key
  cidr_block        = cidrsubnet(aws_vpc.main.cidr_block, 3, each.value)
  tags              = local.tags
}

resource "aws_subnet" "public" {
  for_each          = local.zones
  vpc_id            = aws_vpc.main.id
  availability_zone = each.key
  cidr_block        = cidrsubnet(aws_vpc.main.cidr_block, 8, 240 + each.value)
  tags              = local.tags
}

resource "aws_route_table" "private" {
  for_each = local.zones
  vpc_id   = aws_vpc.main.id
  tags     = local.tags
}

resource "aws_route_table" "public" {
  vpc_id = aws_vpc.main.id
  tags   = local.tags
}

resource "aws_route_table_association" "private" {
  for_each       = local.zones
  subnet_id      = aws_subnet.private[each.key].id
  route_table_id = aws_route_table.private[each.key].id
}

resource "aws_route_table_association" "public" {
  for_each       = local.zones
  subnet_id      = aws_subnet.public[each.key].id
  route_table_id = aws_route_table.public.id
}

resource "aws_eip" "nat" {
  domain = "vpc"
  tags   = local.tags
}

resource "aws_nat_gateway" "main" {
  allocation_id = aws_eip.nat.id
  subnet_id     = aws_subnet.public[var.zones[0]].id
  tags          = local.tags
  depends_on    = [aws_internet_gateway_attachment.main]
}

resource "aws_route" "private" {
  for_each               = local.zones
  route_table_id         = aws_route_table.private[each.key].id
  destination_cidr_block = "0.0.0.0/0"
  nat_gateway_id         = aws_nat_gateway.main.id
}

resource "aws_route" "public" {
  route_table_id         = aws_route_table.public.id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway_attachment.main.internet_gateway_id
}

resource "aws_security_group" "role" {
  for_each = toset(["api", "control-plane", "node", "controllers"])
  name     = "opentofu-${each.key}"
  vpc_id   = aws_vpc.main.id
  tags     = local.tags
}

resource "aws_vpc_security_group_ingress_rule" "all" {
  for_each                     = local.ingress
  security_group_id            = aws_security_group.role[each.value.group].id
  ip_protocol                  = each.value.protocol
  from_port                    = each.value.from
  to_port                      = each.value.to
  cidr_ipv4                    = each.value.peer == null ? "0.0.0.0/0" : null
  referenced_security_group_id = each.value.peer == null ? null : aws_security_group.role[each.value.peer].id
  tags                         = local.tags
}

resource "aws_vpc_security_group_egress_rule" "to_control_plane" {
  security_group_id            = aws_security_group.role["api"].id
  ip_protocol                  = "tcp"
  from_port                    = 6443
  to_port                      = 6443
  referenced_security_group_id = aws_security_group.role["control-plane"].id
  tags                         = local.tags
}

resource "aws_vpc_security_group_egress_rule" "outbound" {
  security_group_id = aws_security_group.role["node"].id
  ip_protocol       = "-1"
  cidr_ipv4         = "0.0.0.0/0"
  tags              = local.tags
}

resource "aws_lb_target_group" "api" {
  name                   = "opentofu"
  vpc_id                 = aws_vpc.main.id
  port                   = 6443
  protocol               = "TCP"
  preserve_client_ip     = "false"
  deregistration_delay   = 30
  connection_termination = true
  tags                   = local.tags
  health_check {
    protocol            = "HTTPS"
    path                = "/readyz"
    interval            = 10
    healthy_threshold   = 2
    unhealthy_threshold = 2
  }
}

resource "aws_lb" "api" {
  name                             = "opentofu"
  load_balancer_type               = "network"
  subnets                          = [for subnet in aws_subnet.public : subnet.id]
  security_groups                  = [aws_security_group.role["api"].id]
  enable_cross_zone_load_balancing = true
  tags                             = local.tags
  depends_on                       = [aws_internet_gateway_attachment.main]
}

resource "aws_lb_listener" "api" {
  load_balancer_arn = aws_lb.api.arn
  port              = 6443
  protocol          = "TCP"
  tags              = local.tags
  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.api.arn
  }
}

resource "aws_s3_bucket" "backups" {
  bucket        = var.backup_bucket
  force_destroy = true
  tags          = local.tags
}

resource "aws_s3_bucket_public_access_block" "backups" {
  bucket                  = aws_s3_bucket.backups.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
  skip_destroy            = true # It goes with the bucket, as Clusterwright's does.
}

resource "aws_iam_role" "node" {
  for_each              = var.role_policies
  name                  = "opentofu-${each.key}"
  assume_role_policy    = var.trust_policy
  force_detach_policies = true
  tags                  = local.tags
}

resource "aws_iam_role_policy" "node" {
  for_each = var.role_policies
  name     = "machine"
  role     = aws_iam_role.node[each.key].name
  policy   = each.value
}

resource "aws_iam_instance_profile" "node" {
  for_each = var.role_policies
  name     = "opentofu-${each.key}"
  role     = aws_iam_role.node[each.key].name
  tags     = local.tags
}

data "aws_ami" "ubuntu" {
  most_recent = true
  owners      = ["099720109477"]
  filter {
    name   = "name"
    values = ["ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-*"]
  }
}

resource "aws_instance" "machine" {
  for_each                    = local.machines
  ami                         = data.aws_ami.ubuntu.id
  instance_type               = "t3.large"
  subnet_id                   = aws_subnet.private[each.value.zone].id
  vpc_security_group_ids      = [for group in local.groups_of[each.value.role] : aws_security_group.role[group].id]
  associate_public_ip_address = false
  iam_instance_profile        = aws_iam_instance_profile.node[each.value.role].id
  user_data_base64            = base64encode(var.user_data)
  tags                        = local.tags
  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
    instance_metadata_tags      = "disabled"
  }
  root_block_device {
    volume_type = "gp3"
    volume_size = 40
    encrypted   = true
    tags        = local.tags
  }
}

resource "aws_lb_target_group_attachment" "control_plane" {
  for_each         = { for name, machine in local.machines : name => machine if machine.role == "control-plane" }
  target_group_arn = aws_lb_target_group.api.arn
  target_id        = aws_instance.machine[each.key].id
}

# Clusterwright's policy also denies every other reader. That would stop the provider, which reads each value back.
resource "aws_secretsmanager_secret" "payload" {
  for_each                = local.machines
  name                    = "opentofu/${aws_instance.machine[each.key].id}"
  recovery_window_in_days = 0
  tags                    = local.tags
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { AWS = aws_iam_role.node[each.value.role].arn }
      Action    = ["secretsmanager:GetSecretValue", "secretsmanager:DeleteSecret"]
      Resource  = "*"
      Condition = { ArnEquals = { "ec2:SourceInstanceARN" = aws_instance.machine[each.key].arn } }
    }]
  })
}

resource "aws_secretsmanager_secret_version" "payload" {
  for_each      = local.machines
  secret_id     = aws_secretsmanager_secret.payload[each.key].arn
  secret_string = "${aws_lb.api.dns_name} ${var.payloads[each.value.role]}"
}
