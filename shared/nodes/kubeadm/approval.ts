import type { SigningRequest } from '../../clients/kubernetes/types.ts';
import { readRequestedIdentity } from '../../pki/requests.ts';

const KUBELET_CLIENT_SIGNER = 'kubernetes.io/kube-apiserver-client-kubelet';
const CLIENT_USAGES = ['digital signature', 'key encipherment', 'client auth'];

/** Why a CSR made with this instance's bootstrap token must be denied. Undefined when it may be approved. */
export function reasonToDeny(request: SigningRequest, instanceId: string): string | undefined {
  if (request.signer !== KUBELET_CLIENT_SIGNER)
    return 'a bootstrap token may only ask for a kubelet client certificate';
  if (!request.usages.every((usage) => CLIENT_USAGES.includes(usage))) return 'it asks for more than client usage';
  const identity = readRequestedIdentity(request.pem);
  if (!identity) return 'it cannot be read';
  if (!isOnly(identity.commonNames, `system:node:${instanceId}`)) return `its token was minted for ${instanceId} alone`;
  if (!isOnly(identity.organisations, 'system:nodes')) return 'it names a group other than system:nodes';
  return identity.hasAlternativeNames ? 'it carries alternative names' : undefined;
}

function isOnly(values: readonly string[], expected: string): boolean {
  return values.length === 1 && values[0] === expected;
}
