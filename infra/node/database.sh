# shellcheck shell=bash
# Fails for a database that is damaged: etcdutl reads every page of it.
revision_of() {
  etcdutl snapshot status --write-out json "$1" | grep -oP '"revision":\K\d+'
}

is_sound() {
  (($(stat -c %s "$1") > 32)) || return 1
  cmp -s <(head -c -32 "$1" | openssl dgst -sha256 -binary) <(tail -c 32 "$1") || return 1
  # The checksum of a damaged database matches too. Once is not enough to refuse it for good.
  revision_of "$1" >/dev/null || revision_of "$1" >/dev/null
}

ask_etcd_about_alarms() {
  local pki=/etc/kubernetes/pki/etcd
  curl -fsS --max-time 5 --noproxy '*' --cacert $pki/ca.crt --cert $pki/healthcheck-client.crt \
    --key $pki/healthcheck-client.key --data "$1" https://127.0.0.1:2379/v3/maintenance/alarm
}

# A snapshot holds etcd's alarms, which only a running etcd tells, and kubeadm cannot start a cluster under one. This
# runs in the background beside kubeadm, and clears NOSPACE as soon as etcd answers. CORRUPT means that the members'
# data differed, and this copy may be the wrong one, so the snapshot is refused, and the next machine takes another.
handle_alarms() {
  local alarms member
  exec 2>/dev/null
  while kill -0 $$; do
    if alarms=$(ask_etcd_about_alarms '{"action":"GET"}'); then
      if [[ $alarms == *'"CORRUPT"'* ]]; then
        sed -i 's/^restored:/refused:/' "$ANSWER"
        pkill -P $$ -x kubeadm
        # The reason must be the script's last line.
        tail --pid $$ -f /dev/null
        refuse "the snapshot was made while etcd had the alarm CORRUPT"
      fi
      member=$(grep -oP '^.*"memberID":\s*"\K\d+(?=",\s*"alarm":\s*"NOSPACE")' <<<"$alarms") || return 0
      ask_etcd_about_alarms '{"action":"DEACTIVATE","alarm":"NOSPACE","memberID":"'"$member"'"}' >/dev/null && continue
    fi
    sleep 0.2
  done
}
