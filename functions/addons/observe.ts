import { contentHash } from '../../shared/core/documents.ts';
import { apiServer } from '../../shared/core/names.ts';
import { type Observed, observe } from '../../shared/core/observed.ts';
import type { ChartSpec } from '../../shared/spec/spec.ts';
import { minorOf } from '../../shared/spec/versions/versions.ts';
import { isApplied, objectKey } from '../../shared/store/addon-objects.ts';
import {
  type AddonRecord,
  addonRecords,
  type DeclaredAddons,
  readDeclaredAddons,
} from '../../shared/store/table/addons.ts';
import { CLUSTER_ID, inits, isServing } from '../../shared/store/table/cluster.ts';
import type { Pause } from '../../shared/store/table/pauses.ts';
import type { Context } from './clients.ts';
import { objectsOf, readRevisions, releaseOf } from './helm/revisions.ts';
import type { InventorySummary } from './inventory-secrets.ts';

export interface AddonsWorld extends DeclaredAddons {
  readonly now: number;
  readonly network?: ChartSpec;
  /** The declared add-ons other than the network, in order. */
  readonly names: readonly string[];
  readonly records: readonly AddonRecord[];
  /** The number of the latest restore, which may have brought back an older release. */
  readonly epoch?: number;
  /** The minor version of the oldest control-plane node. */
  readonly runningMinor: number;
  readonly pauses: readonly Pause[];
  readonly stackStatus: Observed<string>;
  readonly isApiReady: Observed<boolean>;
  readonly inventorySecrets: Observed<readonly InventorySummary[]>;
  /** Looked for only once the network is applied. */
  readonly missingFromNetwork: Observed<readonly string[]>;
}

/** Undefined while there is no cluster to install into. */
export type AddonsSnapshot = Observed<AddonsWorld | undefined>;

export function observeAddons(context: Context): Promise<AddonsSnapshot> {
  const { spec, table, clock, pauses, stack } = context;
  const { network } = spec;
  return observe('The table', async () => {
    const init = await inits.get(table, CLUSTER_ID);
    if (!init || !isServing(init)) return undefined;
    // Read first, so that a finished deploy is never seen together with declarations from before it.
    const stackStatus = await observe('CloudFormation', () => stack.status());
    // Jobs are read before records, so that the result of a job that has just ended is seen.
    const declared = await readDeclaredAddons(table, spec.addons);
    const records = await addonRecords.list(table);
    const epoch = init.recovery?.epoch;
    const record = records.find(({ release }) => release === network?.release);
    const isNetworkApplied = network && isApplied(record, contentHash(network), epoch);
    const [isApiReady, inventorySecrets, missingFromNetwork] = await Promise.all([
      observe('The Kubernetes API', () => context.kubernetes(spec.apiHost).isReady()),
      observe('The Kubernetes API', () => context.inventorySecrets(spec.apiHost).list()),
      isNetworkApplied ? observe('The Kubernetes API', () => missingFrom(network, context)) : [],
    ]);
    return {
      ...declared,
      now: clock.now(),
      network,
      names: spec.addons ?? [],
      records,
      epoch,
      runningMinor: minorOf(init.kubernetesVersion),
      pauses,
      stackStatus,
      isApiReady,
      inventorySecrets,
      missingFromNetwork,
    };
  });
}

async function missingFrom(chart: ChartSpec, { spec, kubernetes, objects }: Context): Promise<string[]> {
  const revisions = await readRevisions(kubernetes(spec.apiHost), releaseOf(chart));
  const deployed = revisions.find(({ release }) => release.info.status === 'deployed');
  if (!deployed) return [objectKey(releaseOf(chart))];
  // Jobs and Pods may be deleted once they have finished.
  const lasting = objectsOf([deployed]).filter(({ kind }) => kind !== 'Job' && kind !== 'Pod');
  return (await objects.missing(apiServer(spec.apiHost), lasting)).map(objectKey);
}
