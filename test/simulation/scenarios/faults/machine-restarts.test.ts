/** The scripted machines themselves, on which the scenarios of repair and recovery depend. */
import { describe, expect, it } from 'vitest';
import { memoryEtcd } from '../../../../lab/light/etcd-membership.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { addLoadBalancer } from '../../world/aws/service-load-balancer.ts';
import {
  aCluster,
  anAccount,
  CONTROL_PLANE,
  givenLaunch,
  launched,
  nodeOf,
  taking,
  WORKERS,
} from '../support/cluster.ts';

describe('a scripted machine', () => {
  it('has its kubelet back after a reboot', async () => {
    const simulation = await aCluster({ workers: 1 });
    const { id, machine } = launched(simulation, WORKERS);
    const group = addLoadBalancer(simulation, [id]);
    simulation.cluster.controllers.deploy({ name: 'agent', replicas: 'daemon' });
    const isPodReady = () => simulation.cluster.store.pods.list().some((pod) => pod.node === id && pod.isReady);
    await simulation.until('it serves', () => isPodReady() && group.statuses()[0]?.state === 'healthy');
    machine.stopKubelet();
    await simulation.until('it is not Ready', () => !nodeOf(simulation, id)?.isReady && !isPodReady(), MINUTE);
    simulation.cloud.ec2.reboot(id);
    await simulation.until('it is Ready', () => nodeOf(simulation, id)?.isReady && isPodReady(), MINUTE);
  });

  it('answers no etcd client after a restart until there is a quorum', async () => {
    const simulation = await aCluster({ controlPlanes: 3 });
    simulation.mayLoseQuorum = true;
    const [first, second] = [launched(simulation, CONTROL_PLANE), launched(simulation, CONTROL_PLANE, 1)];
    const etcd = memoryEtcd((address) => simulation.network.clusterAt(address)?.etcd);
    for (const { machine } of simulation.hosts.of(CONTROL_PLANE)) await machine.powerOff();
    await first.machine.powerOn();
    await expect(etcd.status(first.address)).rejects.toThrow('did not answer');
    await second.machine.powerOn();
    await simulation.until('the API serves', () => simulation.network.isApiReady(first.address), 5 * SECOND);
    expect((await etcd.status(first.address)).leader).toBeDefined();
  });

  it('does not bring back an etcd member that was removed while it hung', async () => {
    const simulation = await aCluster({ controlPlanes: 3 });
    const { machine, address } = launched(simulation, CONTROL_PLANE, 2);
    const { etcd } = simulation.cluster;
    await machine.freeze();
    etcd.remove(etcd.at(address)?.id ?? '');
    await machine.powerOff();
    await machine.powerOn();
    expect(etcd.members).toHaveLength(2);
    expect(simulation.network.isApiReady(address)).toBe(false);
  });

  it('refuses a script that a reboot cut short', async () => {
    const simulation = anAccount().create(0);
    givenLaunch(simulation, CONTROL_PLANE, 0, taking(MINUTE, 'prepare'));
    await simulation.until('it prepares', () => simulation.hosts.of(CONTROL_PLANE)[0]?.machine.runs[0]);
    const { id, machine } = launched(simulation, CONTROL_PLANE);
    await machine.powerOff();
    await machine.powerOn();
    const parameters = { Orders: `${id}:${machine.runs[0]?.attempt}:${2 ** 32}` };
    const result = await machine.run(
      { name: 'prepare', text: '', parameters, environment: {} },
      new AbortController().signal,
    );
    expect(result).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('cut short') });
  });
});
