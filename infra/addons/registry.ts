import type { ChartSpec } from '../../shared/spec/spec.ts';
import { ownershipProblem } from '../../shared/store/addon-conflicts.ts';
import { inventoryOf } from '../../shared/store/addon-objects.ts';
import { type AddonContent, pack } from '../../shared/store/packed.ts';
import type { Inventory } from '../../shared/store/table/addons.ts';
import { MAX_SIZE, TOO_LARGE } from './files/limits.ts';

const MAX_OBJECTS = 10_000;
/** During a change, one table item of 400 KB lists both the old objects and the new. */
const MAX_PACKED_LIST = 180_000;

/** The add-ons of a cluster so far. A new one is checked against them. */
export class AddonRegistry {
  readonly #addons: Inventory[] = [];
  readonly #network: readonly Inventory[];

  constructor(network: ChartSpec | undefined) {
    this.#network = network ? [inventoryOf(network.release, { chart: network })] : [];
  }

  /** Those of the cluster's own stack. */
  get names(): string[] {
    return this.#addons.flatMap(({ name, stack }) => (stack ? [] : name));
  }

  /** Returns why the add-on is refused, if it is. Tokens must have been blanked. */
  admit(name: string, content: AddonContent, stack?: string): string | undefined {
    const addon = { ...inventoryOf(name, content), stack };
    const problem = tooLarge(addon, content) ?? ownershipProblem(addon, [...this.#network, ...this.#addons]);
    if (!problem) this.#addons.push(addon);
    return problem;
  }
}

/** Tokens must have been resolved. */
export function secretProblem(content: unknown): string | undefined {
  if (!/\{\{resolve:(secretsmanager|ssm-secure):/.test(JSON.stringify(content))) return undefined;
  return 'holds a secret, which would be stored in clear; let its pod read that with a service account';
}

function tooLarge({ objects }: Inventory, content: AddonContent): string | undefined {
  if (objects.length > MAX_OBJECTS)
    return `has ${objects.length} objects, and an add-on may have ${MAX_OBJECTS}; split it`;
  if (pack(objects).length > MAX_PACKED_LIST) return 'has too many objects with such long names; split it';
  return JSON.stringify(content).length > MAX_SIZE ? TOO_LARGE : undefined;
}
