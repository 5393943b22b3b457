# shellcheck shell=bash
# Mounts the group's further volumes, now and at every boot.

is_mounted() {
  local device=$1 path=$2
  [[ $(findmnt --noheadings --output SOURCE --mountpoint "$path" | tail -n 1) == "$(readlink -f "$device")" ]]
}

format_if_empty() {
  local device=$1 path=$2 status=0
  blkid --probe "$device" >/dev/null || status=$?
  # Only this status says that nothing is on it.
  ((status == 2)) || return 0
  has mkfs.ext4 || refuse "the image lacks mkfs.ext4, which volumes need: install e2fsprogs in it"
  echo "formatting the volume for $path"
  mkfs.ext4 -q -m 0 -d "$path" "$device" ||
    refuse "the volume for $path could not be formatted: it must have room for what the image has there"
}

mount_volume() {
  local device=$1 path=$2 name=${3##*/} unit owner mode service
  mkdir -p "$path"
  [[ $(readlink -f "$path") == "$path" ]] || refuse "the mountPath $path leads through a link: name $(readlink -f "$path")"
  read -r owner mode < <(stat -c '%u:%g %a' "$path")
  format_if_empty "$device" "$path"

  unit=$(systemd-escape --path --suffix=mount "$path")
  printf '%s\n' '[Mount]' "What=$device" "Where=$path" Type=ext4 '[Install]' WantedBy=local-fs.target \
    >"/etc/systemd/system/$unit"
  # Without the volume, they would quietly fill the root volume.
  for service in containerd kubelet; do
    printf '%s\n' '[Unit]' "RequiresMountsFor=$path" |
      install -D -m 644 /dev/stdin "/etc/systemd/system/$service.service.d/10-muster-$name.conf"
  done
  systemctl daemon-reload
  systemctl enable --quiet "$unit"
  # A restart also takes the place of whatever the image has mounted there.
  systemctl restart "$unit" || journalctl --unit "$unit" --lines 5 --output cat --no-pager
  is_mounted "$device" "$path" || refuse "the volume for $path could not be mounted"
  chown "$owner" "$path"
  chmod "$mode" "$path"
  # Databases refuse a folder that is not empty. fsck makes it again when it needs it.
  rmdir "$path/lost+found" 2>/dev/null || true
}

mount_volumes() {
  [[ -e $SETTINGS/mounts ]] || return 0
  local ids name path device index=0 was_running=
  IFS=: read -ra ids <<<"$VOLUME_IDS"
  # Its files may be about to move.
  if systemctl is-active --quiet containerd; then
    was_running=true
    systemctl stop containerd
  fi
  while read -r -u 3 name path; do
    device=$(await_device "$name" "${ids[index]}") || refuse "the volume ${ids[index]} for $path has not appeared"
    is_mounted "$device" "$path" || mount_volume "$device" "$path" "$name"
    index=$((index + 1))
  done 3<"$SETTINGS/mounts"
  [[ -z $was_running ]] || systemctl start containerd
}
