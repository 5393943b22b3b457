/** A machine carries two hashes of its settings. A fingerprint in the table lists the settings behind each hash. */
import type { Instance } from '../../clients/aws/auto-scaling.ts';
import type { Machine } from '../../clients/aws/ec2.ts';
import type { TableReader } from '../../clients/aws/table.ts';
import type { Node } from '../../clients/kubernetes/types.ts';
import { isUnknown, type Observed } from '../../core/observed.ts';
import { type Fingerprint, fingerprintId, HASH_NAMES, type HashName } from '../../spec/revisions/fingerprints.ts';
import type { Spec } from '../../spec/spec.ts';
import { fingerprints } from '../../store/table/revisions.ts';
import { nodeHashOf } from '../state/cluster-state.ts';

/** An instance that a rollout may replace. */
export interface Candidate {
  readonly instance: Instance;
  /** Its own Node. */
  readonly node?: Node;
  /** It need not be read for an instance that has its group's latest launch template. */
  readonly machine: Observed<Machine | undefined>;
  /** Another machine from the same version of the launch template, which stands in for one that was not read. */
  readonly sample?: Machine;
}

/** By `fingerprintId`. */
export type Fingerprints = ReadonlyMap<string, Fingerprint | undefined>;

export function machineOrSample({ machine, sample }: Candidate): Machine | undefined {
  return isUnknown(machine) ? undefined : (machine ?? sample);
}

export function hashesOf(candidate: Candidate): Record<HashName, string | undefined> {
  const { node } = candidate;
  return { machineHash: machineOrSample(candidate)?.machineHash, nodeHash: node && nodeHashOf(node) };
}

/** Reads nothing while every machine has its group's present hashes. */
export async function readFingerprints(
  table: TableReader,
  { groups }: Spec,
  candidates: readonly Candidate[],
): Promise<Fingerprints> {
  const ids = candidates.flatMap((candidate) => {
    const group = groups.find(({ name }) => name === candidate.instance.group);
    const hashes = hashesOf(candidate);
    return HASH_NAMES.flatMap((part) => {
      const hash = hashes[part];
      return group && hash && hash !== group[part] ? fingerprintId(group.name, part, hash) : [];
    });
  });
  return new Map(
    await Promise.all([...new Set(ids)].map(async (id) => [id, await fingerprints.get(table, id)] as const)),
  );
}
