# shellcheck shell=bash
# Downloads one of the snapshots whose addresses were sealed to this machine.

# Leaves the plain snapshot in the file, or an empty file if the object cannot be decompressed. A download that fails,
# or a full disk, says nothing about the snapshot, so it ends the script.
download_snapshot() {
  local id=$1 file=$2 object=$2.object
  curl -fsS --retry 3 --config "$OPENED/snapshots/$id" -o "$object" || exit 1
  if ! cmp -s -n 2 "$object" <(printf '\x1f\x8b'); then
    mv "$object" "$file" || exit 1
    return
  fi
  # Status 2 is a warning of bytes after the end, and the checksum still decides.
  if ! { gzip -dc <"$object" >"$file" || (($? == 2)); }; then
    if gzip -t <"$object" || (($? == 2)); then exit 1; fi
    : >"$file"
  fi
  rm "$object"
}
