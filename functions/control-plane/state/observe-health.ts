/** Reads the health of etcd and its machines. Details that matter only after a fault are read only then. */
import type { Machine } from '../../../shared/clients/aws/ec2.ts';
import { isUnknown, knownOrNone, type Observed, observe } from '../../../shared/core/observed.ts';
import { BEING_RESTORED, type ClusterState, NOT_INITIALISED } from '../../../shared/nodes/state/cluster-state.ts';
import { isHealthyVoter, type MemberHealth, observeMembers } from '../../../shared/nodes/state/etcd-members.ts';
import { isRestoring, isServing } from '../../../shared/store/table/cluster.ts';
import type { Context } from '../clients.ts';
import { recordedVoters } from './records.ts';
import { type ControlPlane, isFormer, type MachineHealth, type MemberView, type Records } from './world.ts';

export type EtcdState = Pick<ControlPlane, 'members' | 'views' | 'readyApis'>;
type Machines = Observed<readonly Machine[]>;

export async function observeEtcd(context: Context, cluster: ClusterState, machines: Machines): Promise<EtcdState> {
  const { init } = cluster;
  const firstNode = isRestoring(init) ? init?.recovery?.firstNode : init?.instanceId;
  const nothing = { views: [], readyApis: [] };
  if (!init) return { ...nothing, members: NOT_INITIALISED };
  if (isRestoring(init) && !firstNode) return { ...nothing, members: BEING_RESTORED };
  if (isUnknown(machines)) return { ...nothing, members: machines };

  const hosts = running(machines).filter(({ id }) => (isServing(init) ? !isFormer(cluster, id) : id === firstNode));
  const addresses = hosts.flatMap(({ address }) => address ?? []);
  const members = await observeMembers(context.etcd, addresses);
  if (!isUnknown(members)) return { members, views: [], readyApis: await findReadyApis(context, members) };
  return { members, views: isServing(init) ? await readViews(context, hosts) : [], readyApis: [] };
}

function running(machines: Machines): Machine[] {
  return knownOrNone(machines).filter(({ state }) => state === 'running');
}

async function readViews({ etcd }: Context, hosts: readonly Machine[]): Promise<MemberView[]> {
  const views = hosts.map(async ({ id, address = '' }) => {
    const members = await observe('etcd', () => etcd.membersKnownTo(address));
    return isUnknown(members) ? [] : [{ instanceId: id, members }];
  });
  return (await Promise.all(views)).flat();
}

async function findReadyApis(context: Context, members: readonly MemberHealth[]): Promise<string[]> {
  const addresses = members.filter(isHealthyVoter).map((member) => member.address);
  const isReady = (address: string) => observe('API', () => context.kubernetes(address).isReady());
  const answers = await Promise.all(addresses.map(isReady));
  return addresses.filter((_address, index) => answers[index] === true);
}

export async function observeExpiries(
  { certificates }: Context,
  records: Records,
  { members }: EtcdState,
): Promise<ControlPlane['expiries']> {
  const known = recordedVoters(records).flatMap(({ name, expiresAt }) => (expiresAt ? name : []));
  const unread = knownOrNone(members).filter((member) => isHealthyVoter(member) && !known.includes(member.name));
  const read = unread.map(async ({ name, address }) => {
    const expiry = await observe('etcd', () => certificates.expiryAt(address));
    return isUnknown(expiry) ? [] : [[name, expiry] as const];
  });
  return new Map((await Promise.all(read)).flat());
}

export async function observeMachineHealth(
  context: Context,
  cluster: ClusterState,
  machines: Machines,
  { members, views }: EtcdState,
): Promise<MachineHealth> {
  function isSilent({ id }: Machine): boolean {
    if (!isServing(cluster.init)) return isRestoring(cluster.init) && isFormer(cluster, id);
    if (isUnknown(members)) return !views.some(({ instanceId }) => instanceId === id);
    return members.some(({ name, isAnswering }) => name === id && !isAnswering);
  }
  const silent = running(machines)
    .filter(isSilent)
    .map(({ id }) => id);
  const [impaired, onlineAgents] = await Promise.all([
    observe('EC2', () => context.power.impaired(silent)),
    observe('Systems Manager', () => context.commands.onlineAgents(silent)),
  ]);
  return { impaired, onlineAgents };
}
