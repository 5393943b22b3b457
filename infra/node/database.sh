# shellcheck shell=bash
# Fails for a database that is damaged: etcdutl reads every page of it.
revision_of() {
  etcdutl snapshot status --write-out json "$1" | grep -oP '"revision":\K\d+'
}

ask_etcd_about_alarms() {
  local pki=/etc/kubernetes/pki/etcd
  curl -fsS --max-time 5 --noproxy '*' --cacert $pki/ca.crt --cert $pki/healthcheck-client.crt \
    --key $pki/healthcheck-client.key --data "$1" https://127.0.0.1:2379/v3/maintenance/alarm
}

# A snapshot holds etcd's alarms, and kubeadm cannot start a cluster under NOSPACE. This runs in the background beside
# kubeadm, and clears the alarm as soon as etcd answers.
clear_space_alarm() {
  local alarms member
  exec &>/dev/null
  while kill -0 $$; do
    if alarms=$(ask_etcd_about_alarms '{"action":"GET"}'); then
      member=$(grep -oP '^.*"memberID":\s*"\K\d+(?=",\s*"alarm":\s*"NOSPACE")' <<<"$alarms") || return 0
      ask_etcd_about_alarms '{"action":"DEACTIVATE","alarm":"NOSPACE","memberID":"'"$member"'"}' && continue
    fi
    sleep 0.2
  done
}
