#!/bin/bash
# The kubelet runs this before it pulls from ECR: ecr-credential-provider RELEASE_URL AMD64_SHA256 ARM64_SHA256
# It downloads the real provider at its first use, and hands over to it. If that fails, the kubelet logs the error and
# pulls with the pod's own secrets, and the next pull tries again.
set -euo pipefail
program=$(dirname "$0")/downloaded

if [[ ! -x $program ]]; then
  architecture=amd64 sha256=$2
  [[ $(uname -m) != aarch64 ]] || architecture=arm64 sha256=$3
  # Several pulls may start at once, so each has a file of its own. The kubelet kills a provider after one minute.
  file=$(mktemp "$program.XXXXXX")
  trap 'rm -f "$file"' EXIT
  curl -fsSL --connect-timeout 5 --max-time 45 --output "$file" \
    "$1/linux/$architecture/ecr-credential-provider-linux-$architecture"
  # The kubelet reads our standard output as the provider's answer.
  echo "$sha256  $file" | sha256sum --check --quiet >&2
  chmod 755 "$file"
  mv "$file" "$program"
fi
exec "$program"
