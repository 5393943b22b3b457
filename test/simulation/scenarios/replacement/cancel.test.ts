import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { HOLD_ANNOTATION } from '../../../../shared/core/names.ts';
import { replaceRequests } from '../../../../shared/store/table/requests.ts';
import * as operator from '../../operator.ts';
import { annotate } from '../../user-edits.ts';
import { inService, recovery, stateOf } from '../../world/actual-state.ts';
import {
  aCluster,
  CONTROL_PLANE,
  failing,
  givenLaunch,
  memberNames,
  recordCalls,
  scriptsRun,
  WORKERS,
} from '../support/cluster.ts';
import { beforeWriteTo } from '../support/recovery.ts';
import { aBusyCluster, untilGone, waitsText } from '../support/replacement.ts';

const requestOf = ({ storage }, role) => storage.records(`replace#${role}`)[0];

function cancel(simulation, role): void {
  const { instanceId, isCommitted } = requestOf(simulation, role);
  expect(isCommitted).toBeFalsy();
  void simulation.storage.table.write([replaceRequests(role).remove(instanceId)]);
  simulation.send(role === 'worker' ? 'reconcile' : role);
}

describe("a worker's replacement that is cancelled", () => {
  async function aReplacement(group = {}) {
    const { simulation, ids } = await aBusyCluster({ workers: 2, group });
    const [id] = ids;
    const cordons = recordCalls(simulation, 'kubernetes.patchNode');
    operator.replace(simulation, id);
    async function expectItStays() {
      await simulation.runFor(MINUTE);
      await simulation.settle();
      expect(inService(simulation, WORKERS).toSorted()).toEqual(ids.toSorted());
      expect(cordons.filter(({ args: [node, patch] }) => node.name === id && patch.isCordoned)).toEqual([]);
    }
    return { simulation, id, expectItStays };
  }

  it.each([
    ['it is on Standby', {}],
    ['it is to be replaced in place', { maxSurge: 0, maxUnavailable: 1 }],
  ])('at the last moment, when %s, drains nothing and keeps the size', async (_, group) => {
    const { simulation, expectItStays } = await aReplacement(group);
    beforeWriteTo(simulation, 'replace#worker', () => cancel(simulation, 'worker'));
    await expectItStays();
  });

  it('before there is a successor ends once one can be launched', async () => {
    const { simulation, id, expectItStays } = await aReplacement();
    simulation.cloud.faults.add({ kind: 'no-capacity' });
    await simulation.until('it is on Standby', () => stateOf(simulation, id) === 'Standby');
    cancel(simulation, 'worker');
    await simulation.runFor(MINUTE);
    expect(waitsText(simulation)).toContain('was cancelled; it serves on');
    simulation.cloud.faults.clear();
    await expectItStays();
  });

  it('after a long pause is undone, unless its successor is held', async () => {
    const { simulation, id, expectItStays } = await aReplacement();
    await simulation.until('it is on Standby', () => stateOf(simulation, id) === 'Standby');
    operator.pause(simulation);
    await simulation.runFor(12 * MINUTE);
    const release = annotate(simulation, simulation.hosts.of(WORKERS)[2].id, HOLD_ANNOTATION);
    cancel(simulation, 'worker');
    operator.resume(simulation);
    await simulation.runFor(MINUTE);
    expect(waitsText(simulation)).toContain(`${id} replacement-held`);
    release();
    await expectItStays();
  });

  it('is committed before its drain begins', async () => {
    const { simulation, id } = await aReplacement();
    await simulation.until('it has a drain request', () => simulation.storage.records('condemnation').length > 0);
    expect(requestOf(simulation, 'worker').isCommitted).toBe(true);
    await untilGone(simulation, id);
  });
});

describe('the control plane keeps its members', () => {
  async function expectNoJoin(simulation, members) {
    await simulation.runFor(2 * MINUTE);
    await simulation.settle();
    expect(memberNames(simulation)).toEqual(members);
    expect(scriptsRun(simulation.hosts.of(CONTROL_PLANE).at(-1))).toEqual(['prepare']);
  }

  it('when a restore is cancelled at the last moment', async () => {
    const simulation = await aCluster();
    const members = memberNames(simulation);
    operator.restore(simulation);
    beforeWriteTo(simulation, 'init', () => operator.cancelRestore(simulation));
    await expectNoJoin(simulation, members);
    expect(recovery(simulation)).toBeUndefined();
  });

  it('when a replacement is cancelled at the last moment', async () => {
    const simulation = await aCluster();
    const members = memberNames(simulation);
    operator.replace(simulation, members[0]);
    beforeWriteTo(simulation, 'replace#control-plane', () => cancel(simulation, CONTROL_PLANE));
    await expectNoJoin(simulation, members);
  });

  it('when a replacement is cancelled after its successor has failed to join', async () => {
    const simulation = await aCluster();
    const members = memberNames(simulation);
    givenLaunch(simulation, CONTROL_PLANE, 1, failing('preflight'));
    operator.replace(simulation, members[0]);
    await simulation.until('it is committed', () => requestOf(simulation, CONTROL_PLANE).isCommitted);
    await simulation.until('it can be cancelled again', () => !requestOf(simulation, CONTROL_PLANE).isCommitted);
    cancel(simulation, CONTROL_PLANE);
    await simulation.settle();
    expect(memberNames(simulation)).toEqual(members);
  });
});
