/** A person who reads `muster status` every two minutes, and does what it advises and nothing else. */
import { MINUTE } from '../../../../shared/core/clock.ts';
import { describeError } from '../../../../shared/core/errors.ts';
import type { Simulation } from '../../simulation.ts';
import { isTearingDown } from '../../world/actual-state.ts';
import { statusOf } from '../../world/status.ts';
import { callOperator } from './commands.ts';
import { terminateIfStuck } from './replacements.ts';

type Remedy = readonly [advice: RegExp, follow: (simulation: Simulation, ...named: string[]) => unknown];

const REMEDIES: readonly Remedy[] = [
  [/run "aws ec2 terminate-instances --instance-ids (\S+)"/, (simulation, id = '') => simulation.kill(id)],
  [
    /run "aws ec2 create-tags --resources (\S+) --tags (.+)"/,
    ({ cloud: { ec2 } }, id = '', text = '') => {
      const tags = [...text.matchAll(/Key=(\S+),Value=(\S+)/g)].map(([, key, value]) => [key, value]);
      ec2.modify(id, { tags: { ...ec2.instance(id)?.tags, ...Object.fromEntries(tags) } });
    },
  ],
  [
    /run "muster replace (\S+)", or "aws autoscaling exit-standby/,
    (simulation, instanceId = '') => {
      terminateIfStuck(simulation, instanceId);
      return callOperator(simulation, { ask: 'replace', instanceId });
    },
  ],
  [
    /run "aws autoscaling set-instance-protection --auto-scaling-group-name (\S+) --instance-ids (\S+) --no-protected/,
    ({ cloud }, group = '', id = '') => cloud.autoScaling.protect(group, [id], false),
  ],
];

export function followStatusAdvice(simulation: Simulation): void {
  simulation.clock.after(2 * MINUTE, async () => {
    followStatusAdvice(simulation);
    const lines = await statusOf(simulation).then(
      ({ problems, pending, waits }) => [...problems, ...pending, ...waits.map(({ detail }) => detail)],
      (error) => [describeError(error)],
    );
    for (const [advice, follow] of isTearingDown(simulation) ? [] : REMEDIES) {
      const found = lines.map((line) => advice.exec(line)).find(Boolean);
      if (!found) continue;
      simulation.timeline.note('operator', `follows the advice: ${found.input}`);
      await follow(simulation, ...found.slice(1));
    }
  });
}
