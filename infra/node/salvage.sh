#!/bin/bash
# Uploads a halted control plane's database, in the form of a snapshot, to the address that was sealed to it.
# shellcheck source=infra/node/order.sh
source order.sh

# The checksum is added on the way, since the disk may have no room for a copy. S3 takes no upload of unknown length.
upload_database() {
  local database=/var/lib/etcd/member/snap/db
  { cat "$database" && openssl dgst -sha256 -binary "$database"; } |
    curl -fsS --config "$OPENED/upload" --upload-file - \
      --header "Content-Length: $(($(stat -c %s "$database") + 32))" --header Transfer-Encoding:
}

work() {
  open_envelope
  upload_database || upload_database
}

carry_out_in_memory salvage
