#!/bin/sh
# Runs in the Python image: get-age.sh FOLDER. It takes `age` from Debian's package, unless the folder has it already.
# The folder is the machine's, so this happens once. Debian has the package for every processor that we support.
set -e
[ ! -x "$1/age" ] || exit 0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial
get() { apt-get -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User=root "$@"; }
get --error-on=any update
get download age
dpkg-deb --fsys-tarfile age_*.deb | tar -xO ./usr/bin/age >"$1/.age"
chmod 755 "$1/.age"
mv "$1/.age" "$1/age"
