/** Each add-on's inventory, in a Secret. Snapshots include it, so it matches a restore and outlasts the table. */
import type { Kubernetes, ObjectName, SecretSummary } from '../../shared/clients/kubernetes/types.ts';
import { contentHash } from '../../shared/core/documents.ts';
import { pack } from '../../shared/store/packed.ts';
import { type Inventory, unpackInventory } from '../../shared/store/table/addons.ts';

export interface InventorySummary {
  readonly name: string;
  /** The hash of the content that is in the cluster. Absent while that is being changed. */
  readonly applied?: string;
  readonly since?: number;
  /** The hash of the name of the stack that declares it, unless that is the cluster's. */
  readonly stack?: string;
  /** A stack that starts from another's snapshot removes none of that one's add-ons. */
  readonly isOfThisStack: boolean;
}

export interface InventorySecrets {
  list(): Promise<InventorySummary[]>;
  read(name: string): Promise<(InventorySummary & { readonly held: Inventory }) | undefined>;
  write(held: Inventory, applied?: string): Promise<void>;
  remove(name: string): Promise<void>;
}

const NAMESPACE = 'kube-system';
const LABELS = {
  name: 'muster/addon',
  applied: 'muster/applied',
  since: 'muster/since',
  stack: 'muster/stack',
  declaredIn: 'muster/declared-in',
};

export function connectInventories(api: Kubernetes, stackId: string): InventorySecrets {
  const stack = contentHash(stackId);
  const secretOf = (name: string): ObjectName => ({ namespace: NAMESPACE, name: `muster-addon-${name}` });
  const summaryOf = ({ labels }: SecretSummary): InventorySummary => ({
    name: labels[LABELS.name] ?? '',
    applied: labels[LABELS.applied] || undefined,
    since: Number(labels[LABELS.since]),
    stack: labels[LABELS.declaredIn],
    isOfThisStack: labels[LABELS.stack] === stack,
  });

  return {
    // A copy that a tool or a person has made under another name is not an inventory.
    list: async () =>
      (await api.secretsLabelled(NAMESPACE, LABELS.name))
        .filter((secret) => secret.name === secretOf(summaryOf(secret).name).name)
        .map(summaryOf),
    async read(name) {
      const secret = await api.readSecret(secretOf(name));
      return secret && { ...summaryOf(secret), held: unpackInventory(String(secret.data.inventory)) };
    },
    async write(held, applied = '') {
      const labels = {
        [LABELS.name]: held.name,
        [LABELS.applied]: applied,
        [LABELS.since]: String(held.since ?? 0),
        [LABELS.stack]: stack,
        ...(held.stack && { [LABELS.declaredIn]: contentHash(held.stack) }),
      };
      const data = { inventory: Buffer.from(pack(held)) };
      await api.writeSecret({ ...secretOf(held.name), type: 'muster/addon.v1', labels, data });
    },
    remove: (name) => api.deleteSecret(secretOf(name)),
  };
}
