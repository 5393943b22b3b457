/** What takes the quorum away, in the seeds that are given to it, and the operator who does what Muster then advises. */
import { MINUTE } from '../../../../shared/core/clock.ts';
import { CONTROL_PLANE_GROUP } from '../../../../shared/core/names.ts';
import { loseZone } from '../../control-plane-faults.ts';
import * as operator from '../../operator.ts';
import type { Simulation } from '../../simulation.ts';
import { instances, waits } from '../../world/actual-state.ts';
import { canLoseAll, forAWhile } from './control-plane.ts';
import type { Operation } from './operation.ts';

const killMost: Operation = (simulation, dice) => {
  const all = instances(simulation, CONTROL_PLANE_GROUP);
  const spared = dice.pick(all);
  for (const { id } of all) if (id !== spared?.id || all.length === 1) simulation.kill(id);
};

const killAll: Operation = (simulation) => {
  for (const { id } of instances(simulation, CONTROL_PLANE_GROUP)) simulation.kill(id);
};

const loseAZone: Operation = (simulation, dice) =>
  forAWhile(simulation, dice, loseZone(simulation, `us-east-1${dice.pick(['a', 'b', 'c'])}`));

/** The oldest stays sound. */
const corrupt: Operation = ({ bucket, timeline }) => {
  const [newest, older] = bucket.newestFirst();
  if (!newest || !older) return;
  timeline.note('fault', `corrupts ${newest.snapshot.id}`);
  newest.isCorrupt = true;
};

const restore: Operation = (simulation, dice) =>
  operator.restore(simulation, dice.pick([undefined, ...simulation.bucket.stored.keys()]));

const cutMachinesOffFromBucket: Operation = (simulation, dice) => {
  simulation.timeline.note('fault', 'machines cannot reach the bucket');
  simulation.network.isBucketDown = true;
  forAWhile(simulation, dice, () => Object.assign(simulation.network, { isBucketDown: false }));
};

const loseEverything: Operation = (simulation, dice) => {
  const { bucket, timeline } = simulation;
  const copies = [...bucket.stored];
  timeline.note('fault', 'the bucket is emptied, until somebody finds a copy');
  bucket.stored.clear();
  killAll(simulation, dice);
  forAWhile(simulation, dice, () => {
    for (const [id, stored] of copies) bucket.stored.set(id, stored);
  });
};

export const DISASTERS: readonly Operation[] = [
  killMost,
  killMost,
  killAll,
  loseAZone,
  corrupt,
  restore,
  cutMachinesOffFromBucket,
  loseEverything,
].map((disaster) => (simulation, dice) => canLoseAll(simulation) && disaster(simulation, dice));

export function followAdvice(simulation: Simulation): void {
  simulation.clock.after(2 * MINUTE, () => {
    for (const { subject, reason, detail } of waits(simulation, CONTROL_PLANE_GROUP)) {
      if (detail.includes('"muster restore freshest"')) operator.restore(simulation);
      else if (reason === 'quorum-lost') simulation.kill(subject);
      else if (reason === 'etcd-full') simulation.cluster.etcd.deleteObjects(1);
    }
    followAdvice(simulation);
  });
}
