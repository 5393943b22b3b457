#!/usr/bin/env bash
# Builds the Debian system that all machines share, in FOLDER/root.
set -euo pipefail
folder=$1

packages=(
  systemd systemd-sysv dbus runc containernetworking-plugins etcd-server etcd-client iproute2 iptables
  nftables conntrack busybox-static catatonit curl openssl ca-certificates procps kmod jq e2fsprogs
)
options=(--variant=minbase --include="$(IFS=, && echo "${packages[*]}")")

# Unpacks debootstrap and Debian's current keys without installing them, or refreshing the host's package lists.
borrow_debootstrap() {
  local scratch=$1 archive
  mkdir -p "$scratch"/{lists/partial,cache}
  cat >"$scratch/apt.conf" <<CONF
Dir::State::Lists "$scratch/lists";
Dir::Cache "$scratch/cache";
APT::Sandbox::User "root";
#clear APT::Update;
CONF
  # An unrelated source may be broken; the download says so if a needed one is.
  apt-get -qq -c "$scratch/apt.conf" update || true
  (cd "$scratch" && apt-get -qq -c apt.conf download debootstrap debian-archive-keyring)
  for archive in "$scratch"/*.deb; do dpkg-deb --extract "$archive" "$scratch"; done
  export DEBOOTSTRAP_DIR=$scratch/usr/share/debootstrap PATH=$scratch/usr/sbin:$PATH
  options+=(--keyring="$scratch/usr/share/keyrings/debian-archive-keyring.gpg")
}

install_from() {
  local release=$1 package=$2 root=$folder/root
  local apt=(chroot "$root" env LC_ALL=C DEBIAN_FRONTEND=noninteractive apt-get -qq -c /tmp/apt.conf)
  sed "s/trixie/$release/" "$root/etc/apt/sources.list" >"$root/tmp/sources.list"
  {
    echo 'Dir::Etc::SourceList "/tmp/sources.list"; Acquire::Languages "none"; Dpkg::Options:: "--force-unsafe-io";'
    # How old a mirror may be is for the host to say.
    if command -v apt-config >/dev/null; then apt-config dump Acquire::Check-Valid-Until; fi
  } >"$root/tmp/apt.conf"
  "${apt[@]}" update --error-on=any >&2
  "${apt[@]}" install --no-install-recommends "$package" >&2
}

if command -v apt-get >/dev/null; then borrow_debootstrap "$folder/scratch"; fi
debootstrap "${options[@]}" trixie "$folder/root" >&2

install_from trixie cloud-init
# Ubuntu has containerd 2, which Debian has only from its next release on.
install_from forky containerd

rm -rf "$folder/scratch" "$folder"/root/{tmp/*,var/{lib/{etcd,apt/lists/*_*},cache/apt/{*.bin,archives/*.deb}}} "$folder"/root/etc/cni
# Every machine makes an identity of its own, and none inherits the host's.
rm -f "$folder"/root/{etc/{hostname,resolv.conf},var/lib/dbus/machine-id}
: >"$folder/root/etc/machine-id"
