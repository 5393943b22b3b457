/** Ways to lose the quorum, in the seeds that allow it, and an operator who then follows Muster's advice. */
import { MINUTE } from '../../../../shared/core/clock.ts';
import { CONTROL_PLANE_GROUP } from '../../../../shared/core/names.ts';
import { corruptVolumeOf, loseZone } from '../../control-plane-faults.ts';
import * as operator from '../../operator.ts';
import type { Simulation } from '../../simulation.ts';
import { instances, waits } from '../../world/actual-state.ts';
import { canLoseAll, endLater } from './control-plane.ts';
import type { Operation } from './operation.ts';

const killMost: Operation = (simulation, rng) => {
  const all = instances(simulation, CONTROL_PLANE_GROUP);
  const spared = rng.pick(all);
  for (const { id } of all) if (id !== spared?.id || all.length === 1) simulation.kill(id);
};

const killAll: Operation = (simulation) => {
  for (const { id } of instances(simulation, CONTROL_PLANE_GROUP)) simulation.kill(id);
};

const corruptDiskAndKill: Operation = (simulation, rng) => {
  for (const { id } of instances(simulation, CONTROL_PLANE_GROUP)) {
    if (rng.chance(0.4)) corruptVolumeOf(simulation, id);
  }
  rng.pick([killMost, killAll])?.(simulation, rng);
};

/** It may outlast the wait for a volume. */
const failEbsAndKill: Operation = (simulation, rng) => {
  const { cloud, clock, timeline } = simulation;
  const kind = rng.pick(['ebs-outage', 'stuck-snapshots', 'failed-snapshots'] as const) ?? 'ebs-outage';
  const zone = rng.pick([undefined, 'us-east-1a', 'us-east-1b']);
  timeline.note('fault', `${kind} in ${zone ?? 'every zone'}`);
  cloud.faults.add({ kind, zone });
  clock.after(rng.between(MINUTE, 12 * MINUTE), () => cloud.faults.clear(kind));
  rng.pick([killMost, killAll])?.(simulation, rng);
};

const loseAZone: Operation = (simulation, rng) =>
  endLater(simulation, rng, loseZone(simulation, `us-east-1${rng.pick(['a', 'b', 'c'])}`));

/** The oldest stays valid. */
const corrupt: Operation = ({ bucket, timeline }) => {
  const [newest, older] = bucket.newestFirst();
  if (!newest || !older) return;
  timeline.note('fault', `corrupts ${newest.snapshot.id}`);
  newest.isCorrupt = true;
};

const restore: Operation = (simulation, rng) =>
  operator.restore(simulation, rng.pick([undefined, ...simulation.bucket.stored.keys()]));

const cutMachinesOffFromBucket: Operation = (simulation, rng) => {
  simulation.timeline.note('fault', 'machines cannot reach the bucket');
  simulation.network.isBucketDown = true;
  endLater(simulation, rng, () => Object.assign(simulation.network, { isBucketDown: false }));
};

const loseEverything: Operation = (simulation, rng) => {
  const { bucket, timeline } = simulation;
  const copies = [...bucket.stored];
  timeline.note('fault', 'the bucket is emptied, until somebody finds a copy');
  bucket.stored.clear();
  killAll(simulation, rng);
  endLater(simulation, rng, () => {
    for (const [id, stored] of copies) bucket.stored.set(id, stored);
  });
};

export const DISASTERS: readonly Operation[] = [
  killMost,
  killMost,
  killAll,
  corruptDiskAndKill,
  failEbsAndKill,
  loseAZone,
  corrupt,
  restore,
  cutMachinesOffFromBucket,
  loseEverything,
].map((disaster) => (simulation, rng) => canLoseAll(simulation) && disaster(simulation, rng));

export function followRecoveryAdvice(simulation: Simulation): void {
  simulation.clock.after(2 * MINUTE, () => {
    for (const { subject, reason, detail } of waits(simulation, CONTROL_PLANE_GROUP)) {
      if (detail.includes('"muster restore freshest"')) operator.restore(simulation);
      else if (reason === 'quorum-lost') simulation.kill(subject);
      else if (reason === 'etcd-full') simulation.cluster.etcd.deleteObjects(1);
    }
    followRecoveryAdvice(simulation);
  });
}
