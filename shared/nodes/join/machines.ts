/** What Systems Manager and EC2 say of the machines that are joining, in as few calls as will do. */
import type { Ec2, Machine } from '../../clients/aws/ec2.ts';
import { INSTANCES_PER_CALL, type Invocation, type RunCommand } from '../../clients/aws/run-command.ts';
import type { Clock } from '../../core/clock.ts';
import { createPoller } from '../commands/poller.ts';

export interface AwaitedScript {
  readonly instanceId: string;
  readonly commandId: string;
  readonly deadline: number;
  /** False for `kubeadm join` until there is a Node. */
  readonly mayHaveSucceeded: boolean;
}

/** It remembers for one invocation. An agent or a script that it leaves out may only be waiting its turn, unless `isComplete`. */
export interface JoiningMachines {
  onlineAgents(instanceIds: readonly string[], isComplete: boolean): Promise<string[]>;
  endedScripts(awaited: readonly AwaitedScript[], isComplete: boolean): Promise<Invocation[]>;
  /** Good for what a machine was launched with, and not for its state. */
  asLaunched(instanceIds: readonly string[]): Promise<Machine[]>;
}

export function joiningMachines(commands: RunCommand, ec2: Ec2, clock: Clock): JoiningMachines {
  const [pollAgents, pollScripts] = [createPoller(clock), createPoller(clock)];
  let launched = new Map<string, Machine>();

  return {
    onlineAgents: (keys, isComplete) =>
      pollAgents({ keys, isComplete, keysPerCall: INSTANCES_PER_CALL, ask: commands.onlineAgents }),
    endedScripts(awaited, isComplete) {
      const commandOf = new Map(awaited.map(({ instanceId, commandId }) => [instanceId, commandId]));
      const commandsWhere = (holds: (script: AwaitedScript) => boolean): Set<string> =>
        new Set(awaited.filter(holds).map(({ commandId }) => commandId));
      const hasEnded = ({ instanceId, commandId, status }: Invocation): boolean =>
        status !== 'running' && commandOf.get(instanceId) === commandId;
      return pollScripts({
        keys: [...commandOf.values()],
        keysPerCall: 1,
        isComplete,
        urgent: commandsWhere(({ deadline }) => clock.now() >= deadline),
        unlikely: commandsWhere(({ mayHaveSucceeded }) => !mayHaveSucceeded),
        ask: async (ids) => (await commands.invocations(ids)).filter(hasEnded),
      });
    },
    async asLaunched(ids) {
      const known = ids.flatMap((id) => launched.get(id) ?? []);
      const all = [...known, ...(await ec2.machines(ids.filter((id) => !launched.has(id))))];
      launched = new Map(all.filter(isFullyDescribed).map((machine) => [machine.id, machine]));
      return all;
    },
  };
}

/** EC2 shows a new machine's tags and volumes only after a while. */
function isFullyDescribed({ state, cluster, mounts }: Machine): boolean {
  return state === 'running' && cluster !== undefined && mounts.every(({ volumeId }) => volumeId);
}
