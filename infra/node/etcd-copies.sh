# shellcheck shell=bash
# Makes a snapshot from copies of the old members' volumes. No single disk is sure to know what was committed: its
# database lags its log, and its commit index is not synced. So the old members are started again, out of anyone's
# reach, and raft decides.
export COPIES=$SECRETS/copies FROM_COPIES=$STATE/copies.db

client_of() {
  etcdctl --endpoints "http://${ADDRESSES[$1]}:2379" "${@:2}"
}

is_running() {
  kill -0 "${PIDS[$1]}" 2>/dev/null
}

# One that was killed, as for lack of memory, says nothing about its volume.
has_given_up() {
  ! is_running "$1" && { wait "${PIDS[$1]}" || (($? != 137)); }
}

# The read is linearizable, so a member answers only once it has applied all that was ever committed.
is_current() {
  client_of "$1" --command-timeout "$2" get health &>/dev/null
}

refuse_volume() {
  echo "refused: $1" >>"$ANSWER"
  echo "$1 is passed over. $(tail -n 1 "$COPIES/$1.log" | cut -c -200)"
}

# Without its log, etcd would start a new cluster.
mount_copy() {
  local device=$1 folder=$COPIES/$2
  mkdir "$folder"
  { mount -t ext4 "$device" "$folder" && ls "$folder"/member/wal/*.wal; } >/dev/null 2>"$folder.log"
}

start_member() {
  local volume=$1 url=://${ADDRESSES[$1]}
  etcd --name "$volume" --data-dir "$COPIES/$volume" --log-level error \
    --listen-peer-urls "https$url:2380" --peer-auto-tls --quota-backend-bytes $((8 << 30)) \
    --listen-client-urls "http$url:2379" --advertise-client-urls "http$url:2379" "${@:2}" &>"$COPIES/$volume.log" &
  PIDS[$volume]=$!
}

stop_members() {
  local volume
  for volume; do
    kill -KILL "${PIDS[$volume]}" 2>/dev/null || true
    wait "${PIDS[$volume]}" 2>/dev/null || true
  done
}

# Fails once too few members run, or half of the script's time is up.
await_leader() {
  local quorum=$1 limit=$((SECONDS + (EXPIRES - $(date +%s)) / 2)) volume running
  while ((SECONDS < limit)); do
    running=0
    for volume in "${@:2}"; do
      is_running "$volume" || continue
      is_current "$volume" 300ms && return
      running=$((running + 1))
    done
    ((running >= quorum)) || return 1
    sleep 0.05
  done
  return 1
}

save_member() {
  client_of "$1" snapshot save "$2" &>>"$COPIES/$1.log" && is_sound "$2"
}

# etcd keeps no checksums of values, so damage to them shows only as a hash that the other members do not share.
agreeing_members() {
  local volume revision='' hash common
  local -A hashes
  for volume; do
    if is_running "$volume" && is_current "$volume" 30s; then
      revision=${revision:-$(client_of "$volume" get health --write-out json | grep -oP '"revision":\K\d+')}
      hash=$(client_of "$volume" --command-timeout 5m endpoint hashkv --rev "$revision") && hashes[$volume]=${hash#*,}
    fi
  done
  common=$(printf '%s\n' "${hashes[@]}" | sort | uniq -d | head -n 1)
  # With no two alike, nothing says which is right.
  [[ -n $common ]] || ((${#hashes[@]} == 1)) || return 0
  for volume; do
    if [[ -n ${hashes[$volume]:-} && ${common:-${hashes[$volume]}} == "${hashes[$volume]}" ]]; then echo "$volume"; fi
  done
}

save_quorum() {
  local volume agreeing
  await_leader "$(cat "$OPENED/quorum")" "$@" || return 1
  mapfile -t agreeing < <(agreeing_members "$@")
  while ((${#agreeing[@]} > 0)) && ! save_member "${agreeing[0]}" "$FROM_COPIES"; do agreeing=("${agreeing[@]:1}"); done
  ((${#agreeing[@]} > 0)) || return 1
  for volume; do [[ " ${agreeing[*]} " == *" $volume "* ]] || refuse_volume "$volume"; done
  (IFS=, && echo "${agreeing[*]}") >"$COPIES/source"
  touch "$COPIES/quorum"
}

# As a cluster of one, which drops the entries that it does not know to be committed. Failing that, its database.
save_alone() {
  local volume=$1 file=$2 database=$COPIES/$1/member/snap/db status=0
  start_member "$volume" --force-new-cluster
  { await_leader 1 "$volume" && save_member "$volume" "$file"; } || status=1
  stop_members "$volume"
  ((status == 0)) || { { cat "$database" && openssl dgst -sha256 -binary "$database"; } >"$file" && is_sound "$file"; }
}

save_freshest() {
  local volume revision freshest=0 file=$STATE/copy.db
  for volume; do
    if ! save_alone "$volume" "$file"; then
      refuse_volume "$volume"
    elif revision=$(revision_of "$file") && ((revision > freshest)); then
      freshest=$revision
      mv "$file" "$FROM_COPIES"
      echo "$volume" >"$COPIES/source"
    fi
  done
  rm -f "$file"
}

read_copies() {
  local volume address name id device volumes=()
  local -A ADDRESSES PIDS
  ip link set lo up
  while read -r -u 3 volume address name id; do
    device=$(await_device "$name" "$id") || refuse "the copy $id of $volume has not appeared"
    if mount_copy "$device" "$volume"; then
      ip address replace "$address/32" dev lo
      ADDRESSES[$volume]=$address
      volumes+=("$volume")
      start_member "$volume"
    else
      refuse_volume "$volume"
    fi
  done 3<"$OPENED/volumes"
  save_quorum "${volumes[@]}" && return

  if [[ ! -e $OPENED/may-lose-writes ]]; then
    for volume in "${volumes[@]}"; do ! has_given_up "$volume" || refuse_volume "$volume"; done
    refuse "the copies of etcd's volumes have no quorum that agrees"
  fi
  stop_members "${volumes[@]}"
  save_freshest "${volumes[@]}"
}

# Leaves the snapshot in $FROM_COPIES, and its volumes' ids in $COPIES/source, unless none can be read in time. The
# namespaces end with the function, and every member, address and mount with them.
snapshot_copies() {
  [[ -s $OPENED/volumes ]] || return 0
  mkdir "$COPIES"
  timeout --foreground --signal KILL $(((EXPIRES - $(date +%s)) * 3 / 4)) \
    unshare --net --mount --pid --fork --kill-child --mount-proc bash -c "$(declare -f); set -euo pipefail; read_copies" ||
    [[ -e $OPENED/may-lose-writes ]] || exit 1
}
