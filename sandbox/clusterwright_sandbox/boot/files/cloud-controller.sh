#!/bin/sh
# Stands in for the cloud controller, with the real controller's service account. It only removes each node's
# "uninitialized" taint, which would otherwise keep pods from being scheduled.
while sleep 5; do
  kubectl get nodes --output jsonpath='{range .items[*]}{.metadata.name} {.spec.taints[*].key}{"\n"}{end}' |
    grep node.cloudprovider.kubernetes.io/uninitialized | while read -r node _; do
    kubectl taint node "$node" node.cloudprovider.kubernetes.io/uninitialized-
  done
done
