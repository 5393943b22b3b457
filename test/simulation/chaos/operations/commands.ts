/** A person gives any command at any moment, through the real operator function, and then repeats or corrects it. */

import { answer } from '../../../../functions/operator/answer.ts';
import type { OperatorClients } from '../../../../functions/operator/context.ts';
import { FRESHEST, type OperatorRequest } from '../../../../shared/api/operator.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { A_PROOF } from '../../../unit/operator/a-proof.ts';
import type { Simulation } from '../../simulation.ts';
import { instances } from '../../world/actual-state.ts';
import type { Dice } from '../../world/rng.ts';
import { canLoseAll } from './control-plane.ts';
import { atAnyMoment, type Operation } from './operation.ts';
import { stepInIfStuck } from './replacements.ts';
import { supervise } from './rollouts.ts';

/** A command, and then those that would correct it. */
type Choice = (simulation: Simulation, dice: Dice) => OperatorRequest[];

const anyGroup = ({ spec }: Simulation, dice: Dice): string => dice.pick(spec.groups)?.name ?? '';

const CHOICES: readonly Choice[] = [
  (simulation, dice) => {
    const group = dice.chance(0.5) ? anyGroup(simulation, dice) : undefined;
    return [
      { ask: 'pause', group, reason: 'to look' },
      { ask: 'resume', group },
    ];
  },
  (simulation, dice) => {
    const [instanceId = '', other = ''] = [0, 1].map(() => dice.pick(instances(simulation))?.id);
    return [
      { ask: 'replace', instanceId },
      { ask: 'cancel-replace', instanceId },
      { ask: 'replace', instanceId: other },
    ];
  },
  (simulation, dice) => {
    const group = anyGroup(simulation, dice);
    return (['begin', 'cancel', 'retry'] as const).map((step) => ({ ask: 'roll', group, step }));
  },
  (simulation, dice) => {
    if (!canLoseAll(simulation)) return [{ ask: 'backup' }];
    const anySnapshot = () => dice.pick([FRESHEST, ...simulation.bucket.stored.keys()]) ?? FRESHEST;
    return [
      { ask: 'restore', snapshot: anySnapshot() },
      { ask: 'cancel-restore' },
      { ask: 'restore', snapshot: anySnapshot() },
    ];
  },
];

export async function command(simulation: Simulation, request: OperatorRequest): Promise<void> {
  const { clock, storage, bucket, timeline } = simulation;
  const listed = instances(simulation).map((each) => ({
    ...each,
    role: each.group === 'control-plane' ? each.group : 'worker',
  }));
  const clients = {
    clock,
    log: { debug() {}, info() {}, warn() {} },
    table: storage.table,
    identify: async () => ({ arn: 'arn:aws:iam::123456789012:user/operator' }),
    wake: async (lane) => simulation.send(lane),
    autoScaling: { groups: async () => [{ instances: listed }] },
    snapshots: { list: bucket.snapshots.list, isSound: async ({ id }) => !bucket.stored.get(id)?.isCorrupt },
  };
  const answered = await answer({ ...request, proof: A_PROOF }, clients as unknown as OperatorClients);
  timeline.note(
    'operator',
    `runs ${Object.values(request).join(' ')}${'refused' in answered ? `: ${answered.refused}` : ''}`,
  );
}

export const giveCommands: Operation = (simulation, dice) => {
  function give(request: OperatorRequest): void {
    void command(simulation, request);
    if (request.ask === 'replace') stepInIfStuck(simulation, request.instanceId);
    if (request.ask === 'roll') supervise(simulation);
    if (request.ask !== 'pause') return;
    const resume = () => command(simulation, { ask: 'resume', group: request.group });
    simulation.clock.after(dice.between(10 * SECOND, 3 * MINUTE), resume);
  }

  function giveInTurn(request: OperatorRequest | undefined, others: readonly OperatorRequest[], left: number): void {
    if (request) give(request);
    if (left > 0) atAnyMoment(simulation, dice, 30 * SECOND, () => giveInTurn(dice.pick(others), others, left - 1));
  }

  for (let count = dice.between(1, 3); count > 0; count--) {
    atAnyMoment(simulation, dice, 2 * MINUTE, () => {
      const requests = dice.pick(CHOICES)?.(simulation, dice) ?? [];
      giveInTurn(requests[0], requests, dice.between(0, 3));
    });
  }
};
