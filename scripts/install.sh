#!/bin/sh
# Installs a released scaleguard binary into FOLDER, once its digest is checked.
#
#   install.sh RELEASES_URL TAG FOLDER [SHA256]
#
# RELEASES_URL/TAG/ holds the archives. Without SHA256, the digest comes from the SHA256SUMS beside them.
# The exit status is 3 if there is no binary for this tag and machine, so that a caller can build one instead.
set -eu

releases=$1 tag=$2 folder=$3 expected=${4:-}

case "$(uname -s) $(uname -m)" in
  "Linux x86_64") target=x86_64-unknown-linux-musl ;;
  "Linux aarch64") target=aarch64-unknown-linux-musl ;;
  "Darwin arm64") target=aarch64-apple-darwin ;;
  *) target=unsupported ;;
esac
archive=scaleguard-$tag-$target.tar.gz

downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT
download() {
  curl --fail --silent --show-error --location --retry 3 --output "$downloads/$1" "$releases/$tag/$1"
}

if ! download "$archive"; then
  echo "There is no released $archive." >&2
  exit 3
fi
if [ -z "$expected" ]; then
  download SHA256SUMS || exit 1
  expected=$(awk -v name="$archive" '$2 == name { print $1 }' "$downloads/SHA256SUMS")
fi
found=$({ sha256sum || shasum -a 256; } <"$downloads/$archive" 2>/dev/null | cut -d ' ' -f 1)
if [ -z "$found" ] || [ "$found" != "$expected" ]; then
  echo "The digest of $archive is '$found', and must be '$expected'." >&2
  exit 1
fi
mkdir -p "$folder"
tar -xzf "$downloads/$archive" -C "$folder" scaleguard
