#!/bin/bash
# Stops a control plane for good, and answers with the revision on its disk, which it leaves as it is.
# shellcheck source=infra/node/order.sh
source order.sh
# shellcheck source=infra/node/database.sh
source database.sh

export DATABASE=/var/lib/etcd/member/snap/db

# Signals the programs that match until none is left, or the seconds are up.
end_programs() {
  local signal=$1 seconds=$2 names=$3 tenths
  for ((tenths = 0; tenths < seconds * 10; tenths++)); do
    pgrep -x "$names" >/dev/null || return 0
    # AppArmor lets no signal through to a container from the SSM agent, when that is a snap.
    systemd-run --quiet --wait --collect pkill "-$signal" -x "$names" || true
    sleep 0.1
  done
  return 1
}

work() {
  # Where the disk has room, a late join is refused after a reboot too.
  if cp "$SECRETS/attempt" "$STATE/attempt.new"; then mv "$STATE/attempt.new" "$STATE/attempt"; fi
  if [[ -e /etc/systemd/system/kubelet.service ]]; then systemctl disable --quiet --now kubelet; fi
  # Whoever starts the kubelet again must not start the old cluster with it.
  if [[ -d /etc/kubernetes/manifests ]]; then mv --backup=numbered -T /etc/kubernetes/manifests /etc/kubernetes/halted; fi
  # Linux cuts a program's name off at 15 characters.
  end_programs KILL 30 'kube-apiserver|kube-controller|kube-scheduler'
  # etcd writes out what it has applied when it is asked to stop.
  end_programs TERM 10 etcd || end_programs KILL 30 etcd

  make_key
  local version revision
  [[ -e $DATABASE ]] || return 0
  version=$(etcdutl version | sed -n 's/^etcdutl version: //p')
  if revision=$(revision_of "$DATABASE"); then echo "data: $revision $version"; else echo unreadable; fi >>"$ANSWER"
}

# A join that is under way holds the lock. No machine that is sent this order serves again, however late it comes.
read_order
pkill -x kubeadm || true
carry_out_in_memory halt
