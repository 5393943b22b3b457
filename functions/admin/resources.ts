/** What each custom resource does. Those that wait return false when another invocation must continue. */
import type {
  LastSnapshotProperties,
  ReadyProperties,
  SpecProperties,
  VpcProperties,
  ZonesProperties,
} from '../../shared/api/custom-resources.ts';
import { connectViewer } from '../../shared/api/viewer-client.ts';
import { connectAutoScaling } from '../../shared/clients/aws/auto-scaling.ts';
import type { Aws } from '../../shared/clients/aws/aws.ts';
import { machineErrors } from '../../shared/clients/aws/instance-types.ts';
import { connectQueues } from '../../shared/clients/aws/queues.ts';
import { connectSecret } from '../../shared/clients/aws/secrets.ts';
import { connectStack, type Stack } from '../../shared/clients/aws/stack.ts';
import { connectTable, type Table } from '../../shared/clients/aws/table.ts';
import { connectEtcdVolumes } from '../../shared/clients/etcd-volumes.ts';
import { retryUntilVisible, withIamRetries, withRetries } from '../../shared/clients/retry.ts';
import type { Runtime } from '../../shared/controller/lambda/runtime.ts';
import { MINUTE } from '../../shared/core/clock.ts';
import { describeError } from '../../shared/core/errors.ts';
import { isUnknown, knownOrNone, observe } from '../../shared/core/observed.ts';
import { isCreationRollingBack } from '../../shared/core/stack-status.ts';
import { trustedCertificates } from '../../shared/pki/authorities.ts';
import { pki } from '../../shared/pki/rotation.ts';
import type { ResolvedSettings, Spec } from '../../shared/spec/spec.ts';
import { vpcLayoutErrors } from '../../shared/spec/vpc-layout.ts';
import { connectBucket } from '../../shared/store/backup-bucket.ts';
import { locationOf } from '../../shared/store/bucket.ts';
import { readAuthorities } from '../../shared/store/secrets.ts';
import { CLUSTER_ID, inits } from '../../shared/store/table/cluster.ts';
import { readSpec, specs } from '../../shared/store/table/spec.ts';
import { launchFailure, resumeTermination } from './auto-scaling.ts';
import { awaitReady, notReadyCauses, type StatusSources } from './await-ready.ts';
import { machinesOf } from './machines.ts';
import { inRegion } from './region.ts';
import type { SpecClients } from './spec/clients.ts';
import { loginErrors } from './spec/logins.ts';
import { createSpec, isRollingBack, updateSpec } from './spec/publish.ts';
import { withReferences } from './spec/references.ts';
import { cleanUp, TEARDOWN_TIMEOUT } from './teardown/cleanup.ts';
import { deleteEtcdVolumes } from './teardown/etcd-volumes.ts';
import { describeLastSnapshot, takeLastSnapshot } from './teardown/last-snapshot.ts';
import { connectUnmanaged } from './teardown/unmanaged-resources.ts';
import { observeOfferings, validateGroups } from './vpc/groups.ts';
import { observeVpc } from './vpc/observe.ts';
import { validateVpc } from './vpc/plan.ts';

export type AdminContext = Aws & Pick<Runtime, 'clock' | 'log' | 'environment'>;

export interface RequestTimes {
  /** When the request's first invocation began. */
  readonly startedAt: number;
  readonly handOverAt: number;
}

/** CloudFormation waits an hour at most. */
const MAX_CREATION = 55 * MINUTE;

export const tableOf = (admin: AdminContext): Table => connectTable(admin, admin.environment('MUSTER_TABLE'));
export const stackOf = (admin: AdminContext): Stack => connectStack(admin, admin.environment('MUSTER_STACK_ID'));

export async function checkVpc(admin: AdminContext, wanted: VpcProperties): Promise<void> {
  if (await isRollingBack(stackOf(admin), admin.clock)) return;
  // EC2 may not yet show a route that this very stack has just made.
  await withRetries(admin.clock, async () => {
    const [vpc, offerings] = await Promise.all([observeVpc(admin, wanted.VpcId), observeOfferings(admin, wanted)]);
    const errors = [...validateVpc(vpc, wanted), ...(vpc ? validateGroups(vpc, offerings, wanted) : [])];
    if (errors.length > 0) throw new Error(`${errors.join('; ')}. To go on regardless, set checkVpc to false`);
  });
}

export async function publishedSpec(admin: AdminContext): Promise<Spec | undefined> {
  return (await withRetries(admin.clock, () => specs.get(tableOf(admin), CLUSTER_ID)))?.spec;
}

export async function authorityAttributes(admin: AdminContext): Promise<{ Certificate: string }> {
  const secret = connectSecret(admin, admin.environment('MUSTER_AUTHORITIES_SECRET'));
  const authorities = await retryUntilVisible(admin.clock, () => readAuthorities(secret));
  return { Certificate: btoa(trustedCertificates(authorities, 'kubernetes')) };
}

export async function checkVpcLayout(admin: AdminContext, { Layout }: ZonesProperties): Promise<void> {
  const [error] = vpcLayoutErrors(JSON.parse(Layout), (await publishedSpec(admin))?.vpcLayout);
  if (error) throw new Error(error);
}

export async function publishSpec(given: AdminContext, properties: SpecProperties, isNew: boolean): Promise<void> {
  const { clock, environment } = given;
  const admin = { ...given, ...withIamRetries(given, clock) };
  const { Settings, ApiHost, Issuer, VpcId: vpcId, VpcCidr: vpcCidr } = properties;
  const settings: ResolvedSettings = JSON.parse(Settings);
  const location = locationOf(environment('MUSTER_STACK_ID'));
  const spec = withReferences(
    {
      ...settings,
      apiHost: ApiHost.toLowerCase(),
      serviceAccountIssuer: Issuer,
      issuerBucket: properties.IssuerBucket,
      region: location.region,
      vpcCidr,
    },
    properties.References,
  );
  const clients: SpecClients = {
    clock,
    table: tableOf(admin),
    stack: stackOf(admin),
    location,
    authorities: connectSecret(admin, environment('MUSTER_AUTHORITIES_SECRET')),
    signingKeys: connectSecret(admin, environment('MUSTER_SIGNING_KEYS_SECRET')),
    pki,
    archive: connectBucket(admin, environment('MUSTER_BUCKET')),
    loadBalancers: connectUnmanaged(admin, { cluster: spec.name, vpcId }).loadBalancers.list,
    otherBucket: (name) => connectBucket(admin, name),
    kept: ({ authorities, backups }) => ({
      authorities: connectSecret(inRegion(admin, locationOf(authorities).region), authorities),
      archive: connectBucket(admin, backups),
      machines: (region) => machinesOf(inRegion(admin, region), spec.name),
    }),
  };
  const errors = [
    ...(await withRetries(clock, () => machineErrors(admin, spec.groups))),
    ...(await loginErrors(spec, (id) => connectSecret(admin, id))),
  ];
  if (errors.length > 0 && !(await isRollingBack(clients.stack, clock))) throw new Error(errors.join('; '));
  return (isNew ? createSpec : updateSpec)(clients, spec);
}

function statusSourcesOf(admin: AdminContext, cluster: string): StatusSources {
  return { ...connectViewer(admin, cluster), launchFailure: (group) => launchFailure(admin, group) };
}

export async function awaitCreation(admin: AdminContext, ready: ReadyProperties, at: RequestTimes): Promise<boolean> {
  const { timers, startFrom } = (await withRetries(admin.clock, () => readSpec(tableOf(admin)))).spec;
  // A snapshot's Nodes stay for `absenceGrace` if EC2 no longer lists their instances.
  const limit = timers.creationDeadline + (startFrom ? timers.absenceGrace : 0);
  const deadline = at.startedAt + Math.min(limit, MAX_CREATION);
  return awaitReady(statusSourcesOf(admin, ready.Cluster), admin.clock, { ...at, deadline });
}

export function awaitLastSnapshot(admin: AdminContext, { QueueUrl }: LastSnapshotProperties): Promise<void> {
  const wake = connectQueues(admin, () => QueueUrl);
  return takeLastSnapshot({ clock: admin.clock, table: tableOf(admin) }, wake);
}

/** Fails only if something is known to be left. A source that does not answer must not make a stack undeletable. */
export async function tearDown(admin: AdminContext, ready: ReadyProperties, times: RequestTimes): Promise<boolean> {
  const { clock, log, environment } = admin;
  const { Cluster: cluster, VpcId: vpcId, SecurityGroupIds: securityGroupIds } = ready;
  const unmanaged = connectUnmanaged(admin, { cluster, vpcId, securityGroupIds });
  const causes = causesOfRollback(admin, cluster);
  const autoScaling = connectAutoScaling(admin);
  const left = await cleanUp(
    { cluster, clock, unmanaged, autoScaling, resumeTermination: (group) => resumeTermination(admin, group) },
    { ...times, deadline: times.startedAt + TEARDOWN_TIMEOUT },
  );
  if (!left) return false;

  const volumes = await observe('EC2', unmanaged.volumes);
  const startFrom = { authorities: environment('MUSTER_AUTHORITIES_SECRET'), backups: environment('MUSTER_BUCKET') };
  const archive = connectBucket(admin, startFrom.backups);
  const table = tableOf(admin);
  const lastSnapshot = await describeLastSnapshot({ clock, table }, archive.snapshots);
  const etcdVolumes = await deleteEtcdVolumes(
    { clock, etcdVolumes: connectEtcdVolumes(admin, environment('MUSTER_STACK_ID')) },
    {
      ...lastSnapshot,
      init: await observe('The table', () => inits.get(table, CLUSTER_ID)),
      isCreationRollingBack: (await causes) !== undefined,
    },
    times.handOverAt,
  );
  if (!etcdVolumes) return false;
  const note = {
    cluster,
    at: new Date(clock.now()).toISOString(),
    startFrom,
    ...lastSnapshot,
    volumes: isUnknown(volumes) ? undefined : volumes,
    etcdVolumes: isUnknown(etcdVolumes) ? undefined : etcdVolumes,
    // CloudFormation deletes it when it rolls a creation back.
    logGroup: (await causes) ? undefined : ready.LogGroup,
    problems: [
      ...knownOrNone(left),
      ...new Set([left, volumes, etcdVolumes].flatMap((each) => (isUnknown(each) ? each.unknown : []))),
    ],
    causes: await causes,
  };
  for (const { id, size, claim = 'no claim' } of note.volumes ?? [])
    log.info(`${id} is left: ${size} GiB, of ${claim}`, { cluster });
  for (const { id } of note.etcdVolumes ?? []) log.info(`${id} is left, with etcd's data`, { cluster });
  await archive.writeTeardownReport(note).catch((error: unknown) => {
    log.warn(`what is left was not noted in the bucket: ${describeError(error)}`, { cluster });
  });
  if (isUnknown(left) || left.length === 0) return true;
  throw new Error(`deal with this, and destroy the stack again: ${left.join('; ')}`);
}

/** The logs are deleted with the stack, and the resource that failed first may not have known the cause. */
async function causesOfRollback(admin: AdminContext, cluster: string): Promise<string[] | undefined> {
  const status = await observe('CloudFormation', stackOf(admin).status);
  if (isUnknown(status) || !isCreationRollingBack(status)) return undefined;
  const sources = statusSourcesOf(admin, cluster);
  return notReadyCauses(sources, await observe('The cluster', sources.status));
}
