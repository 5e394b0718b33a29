#!/bin/sh
# `make demo` runs this inside a sandbox. It creates and destroys one example cluster in a temporary project.
set -eu
clusterwright sandbox inventory >/dev/null # fails outside a sandbox, so the demo never reaches a real account
example=$PWD/stacks/Pulumi.$1.yaml
workload=$PWD/scripts/echo.yaml
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
trap 'exit 130' INT TERM

step() {
  printf '\n$ %s\n' "$*"
  "$@"
}

clusterwright init "$folder/demo" --cloud "$1" --sandbox >/dev/null
cd "$folder/demo"
if [ -n "${CLUSTERWRIGHT_MACHINES:-}" ]; then
  sed -i 's/count: 2/count: 1/' stacks/Pulumi.dev.yaml # boot only one worker, to suit a small computer
elif [ "$1" != metal ]; then # on metal, keep the file from init, which lists the sandbox's own hosts
  cp "$example" stacks/Pulumi.dev.yaml
fi
clusterwright sandbox inventory >before.json

step clusterwright validate stacks/Pulumi.dev.yaml
step pulumi stack init dev
step pulumi preview --suppress-outputs
step pulumi up --yes --skip-preview
step pulumi preview --expect-no-changes --diff
if [ -n "${CLUSTERWRIGHT_MACHINES:-}" ]; then
  export KUBECONFIG="$folder/kubeconfig"
  pulumi stack output kubeconfig --show-secrets >"$KUBECONFIG"
  step kubectl apply --filename "$workload"
  step kubectl wait pod/ask --for='jsonpath={.status.phase}=Succeeded' --timeout=4m
  { step kubectl get nodes && step kubectl logs ask; } >"$folder/seen"
  cat "$folder/seen"
fi
step clusterwright audit ${AWS_REGION:+--region "$AWS_REGION"}
step pulumi destroy --yes --skip-preview --suppress-outputs
step clusterwright audit ${AWS_REGION:+--region "$AWS_REGION"}
[ "$1" != metal ] || step clusterwright sandbox hosts
step clusterwright sandbox inventory

clusterwright sandbox inventory | diff before.json -
if [ -e "$folder/seen" ]; then
  printf '\nThe account is back to its initial state. Before the destroy, a pod answered through its Service:\n'
  cat "$folder/seen"
else
  printf '\nThe account is back to its initial state. The machines were records in the emulator, and did not boot.\n'
fi
