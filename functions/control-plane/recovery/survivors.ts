/** Every machine of the old cluster is stopped for good, and the freshest one's database is saved as a snapshot. */
import { act, combine, type Plan, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { isUnknown, knownOrNone } from '../../../shared/core/observed.ts';
import { lastLineOf, recipientIn } from '../../../shared/nodes/commands/output.ts';
import { isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import type { Recovery } from '../../../shared/store/table/cluster.ts';
import type { Survivor } from '../../../shared/store/table/control-plane.ts';
import { type OwnAction, terminate } from '../actions.ts';
import { endRestart, isRestartOverdue, machineConditionOf, restartMachine } from '../health/restart.ts';
import { saveState } from '../state/records.ts';
import { type ControlPlane, instanceOf, invocationOf, isPaused } from '../state/world.ts';
import { freshestUnsaved, survivorsOf, usableSnapshots } from './snapshot-choice.ts';

const RETRY_AFTER = 15 * SECOND;
const TIME_TO_REPORT = 3 * MINUTE;
/** A disk is taken to be damaged once it has failed this often. */
const TRIES_TO_READ = 3;

export function haltSurvivors(world: ControlPlane, recovery: Recovery): Step<OwnAction> {
  const running = survivorsOf(world, recovery).filter(({ isHalted }) => !isHalted);
  return running.length === 0
    ? undefined
    : combine(running.map((survivor) => haltOrSalvage(world, recovery, survivor)));
}

/** Its revision is read from its disk once it is halted, so it needs no etcd that answers. */
export function salvageFreshest(world: ControlPlane, recovery: Recovery): Step<OwnAction> {
  const stored = usableSnapshots(world, recovery)[0]?.revision ?? 0;
  const freshest = freshestUnsaved(world, recovery);
  return freshest && (freshest.data?.revision ?? 0) > stored ? haltOrSalvage(world, recovery, freshest) : undefined;
}

/** `halt` also makes the key that `salvage` needs, so it is run again before each further try. */
function haltOrSalvage(world: ControlPlane, recovery: Recovery, survivor: Survivor): Plan<OwnAction> {
  const { instanceId: id, recipient, failure } = survivor;
  if (isUnknown(world.onlineAgents)) return waitForSource(id, world.onlineAgents);
  const step = awaitMachine(world, recovery, id) ?? awaitScript(world, survivor);
  if (step) return step;
  if (failure && world.now < failure.at + RETRY_AFTER) {
    return waitFor(id, 'restoring', `try ${failure.count} failed: ${failure.message}`, failure.at + RETRY_AFTER);
  }
  if (world.onlineAgents.includes(id))
    return act({ kind: recipient ? 'send-salvage' : 'send-halt', subject: id, survivor });
  const detail =
    'it must be stopped before the restore, and its SSM agent does not answer; terminate it in EC2 to go on';
  return waitFor(id, 'agent-offline', detail);
}

function hasOtherData(world: ControlPlane, recovery: Recovery, id: string): boolean {
  const hasVolume = recovery.volumes?.some(({ instanceId }) => instanceId === id) ?? false;
  return hasVolume || usableSnapshots(world, recovery).length > 0;
}

/** Its root volume is lost with it, so every one of these conditions must hold. */
export function isGivenUp(world: ControlPlane, recovery: Recovery, id: string): boolean {
  const isSilent = !isUnknown(world.onlineAgents) && !world.onlineAgents.includes(id);
  return isSilent && isRestartOverdue(world, id) && !isPaused(world) && hasOtherData(world, recovery, id);
}

function awaitMachine(world: ControlPlane, recovery: Recovery, id: string): Step<OwnAction> {
  const instance = instanceOf(world, id);
  if (!instance) return undefined;
  const isOnline = knownOrNone(world.onlineAgents).includes(id);
  if (isOnline && !machineConditionOf(world, instance)) return endRestart(world, id);
  return restartMachine(world, instance, () => {
    if (!hasOtherData(world, recovery, id)) {
      return waitFor(id, 'no-snapshot', 'it has not come back, and is kept because there is no snapshot');
    }
    if (!isTerminating(instance)) return terminate(instance);
    return waitFor(id, 'machine-not-terminated', 'it did not come back, and is given up');
  });
}

function awaitScript(world: ControlPlane, survivor: Survivor): Step<OwnAction> {
  const { now, invocations } = world;
  const { instanceId: id, command, recipient } = survivor;
  if (!command) return undefined;
  if (isUnknown(invocations)) return waitForSource(id, invocations);
  const result = invocationOf(world, id, command.id);
  const deadline = command.expiresAt + TIME_TO_REPORT;
  if ((!result || result.status === 'running') && now < deadline) {
    return waitFor(id, 'script-running', recipient ? 'its database is being saved' : 'it is being stopped', deadline);
  }
  const idle = { ...survivor, command: undefined, recipient: undefined };
  const count = (survivor.failure?.count ?? 0) + 1;
  if (result?.status !== 'succeeded' || (/^unreadable$/m.test(result.output) && count < TRIES_TO_READ)) {
    const message = lastLineOf(result?.output) || result?.detail || 'its command was never heard of again';
    const failure = { count, at: now, message };
    return saveState({ ...idle, attempt: survivor.attempt + 1, failure });
  }
  return saveState(recipient ? { ...idle, isSalvaged: true } : { ...idle, ...parseHaltOutput(result.output) });
}

function parseHaltOutput(output: string): Pick<Survivor, 'isHalted' | 'recipient' | 'data'> {
  const [, revision, etcdVersion] = /^data: (\d+) ([\d.]+)$/m.exec(output) ?? [];
  const recipient = recipientIn(output);
  const data = etcdVersion && recipient ? { revision: Number(revision), etcdVersion } : undefined;
  return { isHalted: true, recipient, data };
}
