#!/usr/bin/env bash
# Process 1 of a machine's new namespaces: assembles its file systems in FOLDER, then becomes systemd.
set -euo pipefail
folder=$1 layers=$2 name=$3 archives=$4
cd "$folder"
umask 022

# The host's /proc is still mounted, so this is the id by which the host knows this process.
read -r pid _ </proc/self/stat
echo "$pid" >pid

# `volatile` skips every fsync: a machine's disk does not outlive the host's page cache.
# For the same reason, the mark by which it forbids a second mount can go.
rm -rf work/work
mount -t overlay overlay -o "lowerdir=$layers,upperdir=upper,workdir=work,volatile" root
# Containers need an overlay of their own, and overlays do not nest. A machine may have put a volume there instead.
[[ -e root/etc/systemd/system/var-lib-containerd.mount ]] || mount --bind containerd root/var/lib/containerd
mkdir -p "$archives"
mount --bind -o ro "$archives" root/var/lib/lab-images
cd root

mount -t tmpfs -o mode=755 tmpfs run
mount -t tmpfs -o mode=755 tmpfs dev
for device in null:1:3 zero:1:5 full:1:7 random:1:8 urandom:1:9 tty:5:0; do
  IFS=: read -r node major minor <<<"$device"
  mknod -m 666 "dev/$node" c "$major" "$minor"
done
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
mount -t tmpfs tmpfs dev/shm
ln -s pts/ptmx dev/ptmx
ln -s null dev/kmsg

# The devices of the machine's volumes.
cp --archive ../devices/* dev

mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup

# Only the network's settings are the machine's own; the rest of /proc/sys is the host's.
mount -t proc proc proc
echo "$name" >proc/sys/kernel/hostname
mount --bind proc/sys proc/sys
mount --bind proc/sys/net proc/sys/net
mount -o remount,bind,ro proc/sys
# The kubelet and `prepare` write these, so they get copies.
mkdir run/sysctl
for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}} \
  fs/inotify/max_user_{watches,instances}; do
  cat "proc/sys/$setting" >"run/sysctl/${setting##*/}"
  mount --bind "run/sysctl/${setting##*/}" "proc/sys/$setting"
done

mkdir run/host-root
pivot_root . run/host-root
hash -r
umount --lazy /run/host-root
rmdir /run/host-root
mount --make-rshared /
exec env -i container=lab /usr/lib/systemd/systemd
