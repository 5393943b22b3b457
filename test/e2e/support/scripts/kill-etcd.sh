#!/bin/bash
# Leaves the folders vol-1 to vol-3 of an etcd cluster that was killed just as it had acknowledged its 100th write.
# Run it in network and process namespaces of its own.
set -euo pipefail
ip link set lo up
members=vol-1=https://10.9.0.1:2380,vol-2=https://10.9.0.2:2380,vol-3=https://10.9.0.3:2380
for n in 1 2 3; do
  ip address add "10.9.0.$n/32" dev lo
  etcd --name "vol-$n" --data-dir "vol-$n" --initial-cluster $members --peer-auto-tls \
    --listen-peer-urls "https://10.9.0.$n:2380" --initial-advertise-peer-urls "https://10.9.0.$n:2380" \
    --listen-client-urls "http://10.9.0.$n:2379" --advertise-client-urls "http://10.9.0.$n:2379" &>/dev/null &
done
etcdctl --endpoints 10.9.0.1:2379 --command-timeout 60s put value original-text >/dev/null
for n in 1 2 3; do
  until grep -q original-text "vol-$n/member/snap/db"; do sleep 0.1; done
done

writes=()
for _ in {2..100}; do writes+=(http://10.9.0.1:2379/v3/kv/put); done
curl -fsS --noproxy '*' --data '{"key":"aw==","value":"dg=="}' "${writes[@]}" >/dev/null
kill -KILL -1
