#!/usr/bin/env bash
# Usage: corrupt.sh IMAGE [PATTERN]. Overwrites the start of a file system, or the files in it whose paths match.
# Run it in a mount namespace of its own, with which the mount and its loop device go.
set -euo pipefail
image=$1 pattern=${2:-}

[[ -n $pattern ]] || exec shred --iterations 1 --size 1M "$image"
mount -t ext4 -o loop "$image" /mnt
found=$(find /mnt -type f -path "/mnt/$pattern" -print -exec shred --iterations 1 --exact {} +)
umount /mnt
[[ -n $found ]] || { echo "the volume has no file $pattern" >&2 && exit 1; }
