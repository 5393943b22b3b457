# shellcheck shell=bash
# When an admission rule refuses the kubelet, kubeadm says only that it waited in vain. The kubelet's log names the rule.
fail_with_refusal() {
  journalctl --unit kubelet --output cat --no-pager | grep -aE 'register node|signing request' |
    grep -aoE '((calling|admission) webhook|AdmissionPolicy) .{1,300}' | tail -n 1 |
    sed 's/\\"/"/g; s/^/admission refused the kubelet: /' || true
  exit 1
}
