#!/bin/bash
# Starts the cluster again from the first sound snapshot among those whose addresses were sealed to this machine.
# shellcheck source=infra/node/order.sh
source order.sh
# shellcheck source=infra/node/commands.sh
source commands.sh
# shellcheck source=infra/node/database.sh
source database.sh
# shellcheck source=infra/node/founding.sh
source founding.sh

export SNAPSHOT=$STATE/snapshot.db

is_sound() {
  (($(stat -c %s "$SNAPSHOT") > 32)) || return 1
  cmp -s <(head -c -32 "$SNAPSHOT" | openssl dgst -sha256 -binary) <(tail -c 32 "$SNAPSHOT") || return 1
  # The checksum of a damaged database matches too. Once is not enough to refuse it for good.
  revision_of "$SNAPSHOT" >/dev/null || revision_of "$SNAPSHOT" >/dev/null
}

# A download that fails says nothing about the snapshot, so it ends the script rather than choose an older one.
fetch_snapshot() {
  local id
  while read -r id; do
    curl -fsS --retry 3 --config "$OPENED/snapshots/$id" -o "$SNAPSHOT"
    if is_sound; then
      echo "restored: $id" >>"$ANSWER"
      return
    fi
    echo "refused: $id" >>"$ANSWER"
  done <"$OPENED/candidates"
  refuse "every snapshot that was tried is corrupt"
}

# Watchers hold revisions of the cluster that was lost, and of any earlier restore. A revision that is made from the
# time is above them all, since no etcd makes 100,000 writes a second.
restore_snapshot() {
  local peer revision
  peer=$(cat "$OPENED/peer-url")
  revision=$(revision_of "$SNAPSHOT")
  etcdutl snapshot restore "$SNAPSHOT" --data-dir /var/lib/etcd --name "$AWS_SSM_INSTANCE_ID" \
    --initial-cluster "$AWS_SSM_INSTANCE_ID=$peer" --initial-advertise-peer-urls "$peer" \
    --initial-cluster-token "$AWS_SSM_INSTANCE_ID" --bump-revision $(($(date +%s) * 100000 - revision)) --mark-compacted
  rm "$SNAPSHOT"
}

work() {
  refuse_used_machine
  # Without it, every snapshot would look corrupt.
  etcdutl version
  open_envelope
  fetch_snapshot
  restore_snapshot
  handle_alarms &
  run_kubeadm_init --ignore-preflight-errors=DirAvailable--var-lib-etcd
}

carry_out restore
