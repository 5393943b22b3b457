# shellcheck shell=bash
# Prints a name for an EBS volume that a reboot keeps. Nitro numbers its NVMe devices in any order, and udev links each
# by its volume's id. Xen keeps the letter of the device that it was attached as.
await_device() {
  local letter=${1: -1} id=$2 device limit=$((SECONDS + 60))
  while ((SECONDS < limit)); do
    for device in "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_${id/-/}" /dev/{xvd,sd}"$letter"; do
      [[ ! -e $device ]] || { echo "$device" && return; }
    done
    sleep 1
  done
  return 1
}
