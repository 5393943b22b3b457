import type { ChartSpec } from '../../shared/spec/spec.ts';
import { inventoryOf, objectKey } from '../../shared/store/addon-objects.ts';
import type { AddonContent } from '../../shared/store/packed.ts';
import { pack } from '../../shared/store/packed.ts';

/** An update's request holds the old content and the new, and stays within 256 KB. A table item may have 400. */
const MAX_PACKED = 120_000;
const MAX_OBJECTS = 1000;

/** The add-ons of a cluster so far. A new one is checked against them. */
export class AddonRegistry {
  readonly names: string[] = [];
  readonly #owners = new Map<string, string>();
  readonly #network?: string;

  constructor(network: ChartSpec | undefined) {
    this.#network = network?.release;
    if (network) this.#claim(network.release, { chart: network });
  }

  /** Returns why the add-on is refused, if it is. Tokens must have been blanked. */
  admit(name: string, content: AddonContent): string | undefined {
    const problem = this.#takenName(name) ?? tooLarge(content) ?? this.#claim(name, content);
    if (!problem) this.names.push(name);
    return problem;
  }

  #takenName(name: string): string | undefined {
    const isTaken = name === this.#network || this.names.includes(name);
    return isTaken ? `has the name of another add-on, ${name}; choose another, or switch that one off` : undefined;
  }

  #claim(name: string, content: AddonContent): string | undefined {
    const { releases, objects } = inventoryOf(name, content);
    // A name that is a token is not known yet.
    for (const key of [...releases, ...objects].filter((thing) => thing.name !== null).map(objectKey)) {
      const owner = this.#owners.get(key);
      if (owner) return `has ${key}, which ${owner === name ? 'it' : `the add-on ${owner}`} has already; keep one`;
      this.#owners.set(key, name);
    }
    return undefined;
  }
}

/** Tokens must have been resolved. */
export function secretProblem(content: unknown): string | undefined {
  if (!/\{\{resolve:(secretsmanager|ssm-secure):/.test(JSON.stringify(content))) return undefined;
  return 'holds a secret, which would be stored in clear; let its pod read that with a service account';
}

function tooLarge(content: AddonContent): string | undefined {
  const remedy = 'split it, or make a chart of it';
  if ('objects' in content && content.objects.length > MAX_OBJECTS) {
    return `has ${content.objects.length} objects, and an add-on may have ${MAX_OBJECTS}; ${remedy}`;
  }
  const { length } = pack(content);
  if (length <= MAX_PACKED) return undefined;
  return `takes ${Math.ceil(length / 1000)} KB when compressed, and an add-on may take ${MAX_PACKED / 1000}; ${remedy}`;
}
