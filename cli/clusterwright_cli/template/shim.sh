#!/bin/sh
# Starts Clusterwright's plugin from the project's own environment, whether or not that is activated.
python="$(dirname "$0")/../../venv/bin/python"
if [ ! -x "$python" ]; then
  echo "This project has no venv/. Run 'clusterwright init . --cloud CLOUD' in it, or 'pulumi install'." >&2
  exit 1
fi
exec "$python" -P -m clusterwright_provider "$@"
