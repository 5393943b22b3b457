/** What the functions read and call for each node that a rollout replaces, in two simulated clusters. */
import Table from 'cli-table3';
import { MINUTE } from '../../../shared/core/clock.ts';
import { deployWorkers } from '../../simulation/deploys.ts';
import { WORKERS } from '../../simulation/scenarios/support/cluster.ts';
import { inService } from '../../simulation/world/actual-state.ts';
import { report } from '../report.ts';
import { aLoadedCluster, runUntil } from './cluster.ts';
import { Meter } from './meter.ts';

const MOST_GROWTH = 1.2;
const LANE = 'control-plane';
const UNITS = {
  bytes: { title: 'Kubernetes bytes read', format: (bytes) => `${(bytes / 1000).toFixed(1)} KB` },
  calls: { title: 'AWS calls', format: (calls) => calls.toFixed(2) },
};

export async function benchCost({ nodes, waves }): Promise<boolean> {
  const small = await roll(Math.ceil(nodes / 10), waves);
  const large = await roll(nodes, waves);
  for (const unit of Object.keys(UNITS)) printBreakdown(unit, [large, small]);
  const figure = (work, unit, of) => ({
    work: `${UNITS[unit].title} ${work}`,
    measured: `${UNITS[unit].format(of(large))} at ${large.workers} nodes`,
    baseline: `${UNITS[unit].format(of(small))} at ${small.workers}`,
    value: of(large) / of(small),
    most: MOST_GROWTH,
    unit: 'x',
  });
  const ofANode = (unit) => (run) => run.meter[unit].total() / run.replaced;
  const ofAPass =
    (total) =>
    ({ meter }) =>
      total(meter) / meter.passes.total(LANE);
  const inPasses = ({ calls, wakeUpCalls }) => calls.total(LANE) - wakeUpCalls.total(LANE);
  return report([
    figure('for each replaced node', 'bytes', ofANode('bytes')),
    figure('for each replaced node', 'calls', ofANode('calls')),
    figure(
      `in a ${LANE} pass`,
      'bytes',
      ofAPass(({ bytes }) => bytes.total(LANE)),
    ),
    figure(`in a ${LANE} pass`, 'calls', ofAPass(inPasses)),
    figure(
      `that wake ${LANE}, for each replaced node`,
      'calls',
      (run) => run.meter.wakeUpCalls.total(LANE) / run.replaced,
    ),
  ]);
}

/** Counts from the deploy until the canary and so many waves, each a tenth of the workers, have left the cluster. */
async function roll(workers: number, waves: number) {
  const meter = new Meter();
  const simulation = await aLoadedCluster(workers, meter.alter);
  const { clock, wire, cluster } = simulation;
  const [outdated, startedAt] = [inService(simulation, WORKERS), clock.now()];
  const countReplaced = () => outdated.filter((id) => !cluster.store.nodes.get(id)).length;
  meter.reset();
  wire.intercept(meter.countCall);
  deployWorkers(simulation, { diskSize: 200 });
  const wanted = Math.min(workers, 1 + (workers * waves) / 10);
  await runUntil(simulation, `${wanted} workers are replaced`, () => countReplaced() >= wanted);

  const replaced = countReplaced();
  const minutes = ((clock.now() - startedAt) / MINUTE).toFixed(1);
  const passes = [...meter.passes.keys()].sort().map((lane) => `${lane} ${meter.passes.total(lane)}`);
  console.log(`${replaced} of ${workers} workers replaced in ${minutes} virtual minutes. Passes: ${passes.join(', ')}`);
  return { workers, replaced, meter };
}

/** Leaves out a call that is below a fiftieth of its lane's in both clusters. */
function printBreakdown(unit: string, runs): void {
  const { title, format } = UNITS[unit];
  const head = [`${title} for each replaced node`, ...runs.map(({ workers }) => `${workers} nodes`)];
  const table = new Table({ head, style: { head: [], border: [], compact: true } });
  const tallies = runs.map(({ meter }) => meter[unit]);
  const addRow = (name, amounts) => {
    table.push([name, ...amounts.map((amount, index) => format(amount / runs[index].replaced))]);
  };
  for (const lane of [...tallies[0].keys()].sort()) {
    addRow(
      lane,
      tallies.map((tally) => tally.total(lane)),
    );
    const calls = new Set(tallies.flatMap((tally) => [...(tally.get(lane)?.keys() ?? [])]));
    for (const call of [...calls].sort()) {
      const amounts = tallies.map((tally) => tally.get(lane)?.get(call) ?? 0);
      if (amounts.some((amount, index) => amount > tallies[index].total(lane) / 50)) addRow(`  ${call}`, amounts);
    }
  }
  console.log(table.toString());
}
