#!/bin/bash
# Joins the machine to the cluster, as a worker or as a control plane: the sealed configuration says which.
# shellcheck source=infra/node/order.sh
source order.sh
# shellcheck source=infra/node/commands.sh
source commands.sh
# shellcheck source=infra/node/registries.sh
source registries.sh
# shellcheck source=infra/node/refusal.sh
source refusal.sh
# shellcheck source=infra/node/cross-certificate.sh
source cross-certificate.sh

# The leading controller manager may still sign with the old authority, which this node will outlive.
# The kubelet keeps this certificate while it has the Node's name and address, and renews it like any other.
issue_kubelet_certificate() {
  local pki=/etc/kubernetes/pki pair=/var/lib/kubelet/pki/kubelet-server-first.pem address certificate
  address=$(grep -oP '"advertiseAddress":"\K[^"]+' "$OPENED/kubeadm.yaml")
  install -D -m 600 <(openssl ecparam -name prime256v1 -genkey -noout) "$pair"
  certificate=$(openssl req -new -key "$pair" -subj "/O=system:nodes/CN=system:node:$AWS_SSM_INSTANCE_ID" |
    openssl x509 -req -CA "$pki/ca.crt" -CAkey "$pki/ca.key" -set_serial "0x$(openssl rand -hex 16)" \
      -days 365 -extfile <(printf '%s\n' "subjectAltName=DNS:$AWS_SSM_INSTANCE_ID,IP:$address" extendedKeyUsage=serverAuth))
  echo "$certificate" >>"$pair"
  ln -sf "$pair" "${pair/first/current}"
}

prepare_rotated_control_plane() {
  local phase trusted
  for phase in download-certs certs kubeconfig; do
    kubeadm join phase control-plane-prepare "$phase" --config "$OPENED/kubeadm.yaml"
  done
  serve_cross_certificate
  issue_kubelet_certificate
  # kubeadm trusts only the new authority here, and the load balancer may lead it to a node that has yet to switch.
  trusted=$(base64 -w 0 /etc/kubernetes/pki/ca.crt)
  sed -i "s|certificate-authority-data: .*|certificate-authority-data: $trusted|" /etc/kubernetes/admin.conf
}

work() {
  local options=()
  open_envelope
  set_up_registries
  if has_cross_certificate; then
    prepare_rotated_control_plane
    options=(--skip-phases control-plane-prepare/kubeconfig)
  fi
  kubeadm join --config "$OPENED/kubeadm.yaml" "${options[@]}" || fail_with_refusal
  run_commands afterJoin
}

carry_out join
