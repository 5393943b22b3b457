# shellcheck shell=bash
# How every node script takes its order. A command can start late or twice, and nothing on the
# controller's side can stop it, so the rules that make that harmless are here.
# The document sets ORDERS; the SSM agent sets AWS_SSM_INSTANCE_ID.
set -euo pipefail

export HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin
export STATE=/var/lib/muster/${AWS_SSM_INSTANCE_ID:?}
# In memory, so that no secret reaches the disk on its way to kubeadm.
export SECRETS=/run/muster
export OPENED=$SECRETS/opened
# Where `prepare` leaves the machine's settings.
export SETTINGS=/etc/muster

refuse() {
  echo "$*"
  exit 1
}

read_order() {
  local order
  order=$(tr ',' '\n' <<<"${ORDERS:?}" | grep "^$AWS_SSM_INSTANCE_ID:") || refuse "no order names this instance"
  IFS=: read -r _ ATTEMPT EXPIRES ENVELOPE VOLUME_IDS <<<"$order"
  export ATTEMPT EXPIRES ENVELOPE VOLUME_IDS
}

redact() {
  sed -E 's/[a-z0-9]{6}\.[a-z0-9]{16}/[token]/g; s/[0-9a-f]{64}/[key]/g; s#[A-Za-z0-9+/]{43}=#[key]#g' |
    sed -E 's/X-Amz-[^ ]*/[signature]/g'
}

# Run Command keeps the start of the output, and the cause of a failure is at its end.
report() {
  local result=$1
  cat "$result.answer" 2>/dev/null || true
  tail -c 1700 "$result.log" | if (($(stat -c %s "$result.log") > 1700)); then sed '1s/^/.../'; else cat; fi
  exit "$(cat "$result.status")"
}

# Runs the function `work` once for this attempt, and answers any repeat with the same result. The results are kept
# on the disk, unless another folder is given.
carry_out() {
  local name=$1 results=${2:-$STATE} newest result seconds status=0
  read_order
  install -d -m 700 "$STATE" "$SECRETS"
  exec 9>"$STATE/lock"
  flock 9

  newest=$({ cat "$STATE/attempt" "$SECRETS/attempt" 2>/dev/null || echo 0; } | sort -n | tail -1)
  ((ATTEMPT >= newest)) || refuse "attempt $ATTEMPT came after attempt $newest"
  result=$results/$name-$ATTEMPT
  [[ ! -s $result.status ]] || report "$result"
  [[ ! -e $result.log ]] || refuse "$name was cut short, and cannot be resumed"
  seconds=$((EXPIRES - $(date +%s)))
  ((seconds > 0)) || refuse "the order had expired when it arrived"

  echo "$ATTEMPT" >"$results/attempt"
  export ANSWER=$result.answer
  timeout --kill-after=3 "$seconds" bash -c "$(declare -f); set -euo pipefail; work" 2>&1 </dev/null |
    redact >"$result.log" || status=$?
  if ((status == 124 || status == 137)); then echo "$name was stopped at the deadline" >>"$result.log"; fi
  rm -f "$SECRETS/command.log"
  [[ -z $ENVELOPE ]] || rm -rf "$OPENED" "$SECRETS/key.pem"
  # The agent gives some exit codes a meaning of their own, such as "reboot".
  echo $((status == 0 ? 0 : 1)) >"$result.status"
  report "$result"
}

# For a script that must work when the disk is full, and is safe to run again after a reboot.
carry_out_in_memory() {
  export TMPDIR=/run
  carry_out "$1" "$SECRETS"
}

# Answers with the certificate that the next envelope is to be sealed to.
make_key() {
  openssl ecparam -name prime256v1 -genkey -noout -out "$SECRETS/key.pem"
  local certificate
  certificate=$(openssl req -new -x509 -key "$SECRETS/key.pem" -subj /CN=muster -days 1 -outform DER | base64 -w 0)
  echo "recipient: $certificate" >"$ANSWER"
}

# Reads compressed lines of a path and its content, and writes the files into a folder.
unpack() {
  local folder=$1 mode=$2 path content
  gzip -d | while read -r path content; do
    base64 -d <<<"$content" | install -D -m "$mode" /dev/stdin "$folder/$path"
  done
}

# Unpacks the sealed files into $OPENED, and copies those under pki/ to where kubeadm looks for them.
open_envelope() {
  install -d -m 700 "$OPENED"
  base64 -d <<<"$ENVELOPE" | openssl cms -decrypt -inform DER -inkey "$SECRETS/key.pem" | unpack "$OPENED" 600
  rm "$SECRETS/key.pem"
  if [[ -d $OPENED/pki ]]; then
    mkdir -p /etc/kubernetes
    cp -r "$OPENED/pki" /etc/kubernetes/
  fi
}
