#!/bin/bash
# Uploads a departing control plane's audit logs. Without an envelope, it answers with the key to seal the address to.
# Both steps are safe to repeat, so they count no attempts.
# shellcheck source=infra/node/order.sh
source order.sh

# A recovery may be using the machine's usual key. The archive is made here too, since the disk may be full.
SECRETS=$SECRETS/audit
OPENED=$SECRETS/opened
ANSWER=$SECRETS/recipient

read_order
((EXPIRES > $(date +%s))) || refuse "the order had expired when it arrived"
(umask 077 && mkdir -p "$SECRETS")
exec 9>"$SECRETS/lock"
flock 9

if [[ -z $ENVELOPE ]]; then
  [[ -s $ANSWER ]] || make_key
  cat "$ANSWER"
  exit
fi

[[ -e $OPENED/upload ]] || open_envelope
# tar ends with 1 when a file grew meanwhile, as it does if the API server could not be stopped.
tar -C /var/log/kubernetes -I 'gzip -1' -cf "$SECRETS/logs.tar.gz" . 2>&1 || (($? == 1))
curl -fsS --retry 3 --config "$OPENED/upload" --upload-file "$SECRETS/logs.tar.gz" 2>&1 | redact
rm "$SECRETS/logs.tar.gz"
