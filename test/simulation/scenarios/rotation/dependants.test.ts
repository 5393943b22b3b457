import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { HOLD_ANNOTATION } from '../../../../shared/core/names.ts';
import { callOperator } from '../../chaos/operations/commands.ts';
import { LEGACY_TOKEN, putLegacyToken, putUsersSecret } from '../../credentials/secrets.ts';
import { stepUnderWay, storedAuthorities } from '../../credentials/stored.ts';
import { keyOf } from '../../kubernetes/store.ts';
import { firstInService, givenLaunch, launched, nodeOf, taking, WORKERS } from '../support/cluster.ts';
import { waitsText } from '../support/replacement.ts';
import { aClusterToRotate, backUp, newKeys, restoreSnapshot, rotate, untilStep } from '../support/rotation.ts';

describe('what still depends on the old credentials', () => {
  it('is named, and the rotation ends once each is mended', async () => {
    const simulation = await aClusterToRotate();
    const { store } = simulation.cluster;
    const held = nodeOf(simulation, firstInService(simulation, WORKERS));
    const token = { namespace: 'shop', name: 'token' };
    async function expectWait(step: string, text: string): Promise<void> {
      await untilStep(simulation, step);
      await simulation.runFor(3 * MINUTE);
      expect([stepUnderWay(simulation), waitsText(simulation)]).toEqual([step, expect.stringContaining(text)]);
    }
    store.isSecretGuarded = ({ name }) => name === 'c';
    store.nodes.change(held.name, { annotations: { ...held.annotations, [HOLD_ANNOTATION]: '' } });
    putLegacyToken(store, token);
    await rotate(simulation, 'service-account-key', 'encryption-key');

    await expectWait('switch control-plane', 'Secret shop/c is not under the new key: Kubernetes answered 400');
    store.isSecretGuarded = () => false;
    await expectWait('switch workers', `${held.name} replacement-held`);
    store.nodes.change(held.name, { annotations: held.annotations });
    await expectWait('switch workers', 'the old key signed the tokens in the Secrets shop/token');
    const stray = simulation.addForeignNode('metal-1');
    store.nodes.change(stray.name, { isReady: true });
    putLegacyToken(store, token);
    await expectWait('switch workers', 'Node metal-1 is in no group');
    // It may be rebooting, until it has been NotReady for `unhealthyAfter`.
    store.nodes.change(stray.name, { isReady: false });
    await expectWait('switch workers', 'Node metal-1 is in no group');
    await simulation.settle();

    expect(newKeys(simulation)).toEqual(['service-accounts', 'secrets']);
  });

  it('includes a worker that somebody has put on Standby, and whose Node they have deleted', async () => {
    const simulation = await aClusterToRotate();
    const worker = firstInService(simulation, WORKERS);
    simulation.cloud.autoScaling.enterStandby(WORKERS, [worker], { shrink: true });
    await simulation.runFor(MINUTE);
    simulation.cluster.store.nodes.remove(nodeOf(simulation, worker));
    await simulation.runFor(MINUTE);
    await rotate(simulation, 'service-account-key');
    await untilStep(simulation, 'switch workers');
    await simulation.runFor(MINUTE);
    expect(waitsText(simulation)).toContain(`${worker} is on Standby without a Node, so no rollout replaces it`);

    await callOperator(simulation, { ask: 'replace', instanceId: worker });
    await simulation.settle();
    expect(newKeys(simulation)).toEqual(['service-accounts']);
  });

  it("includes a worker that is still joining within its group's own deadline", async () => {
    const nodeGroups = { [WORKERS]: { minSize: 0, maxSize: 1, joinDeadline: '20m' } };
    const simulation = await aClusterToRotate({ workers: 0, settings: { nodeGroups, timers: { joinDeadline: '3m' } } });
    givenLaunch(simulation, WORKERS, 0, taking(10 * MINUTE, 'preflight'));
    await rotate(simulation, 'authorities');
    await untilStep(simulation, 'switch control-plane');
    simulation.scale(1);
    await simulation.settle();

    expect(simulation.hosts.of(WORKERS).map(({ isOn }) => isOn)).toEqual([false, true]);
  });

  it('includes a worker that began to join while the step could not be recorded', async () => {
    const simulation = await aClusterToRotate({ workers: 0, settings: { timers: { joinDeadline: '5m' } } });
    givenLaunch(simulation, WORKERS, 0, taking(4 * MINUTE, 'preflight'));
    await rotate(simulation, 'authorities');
    await untilStep(simulation, 'switch control-plane');
    const endOutage = simulation.wire.intercept(({ service }) => (service === 'issuer' ? 'refused' : undefined));
    await simulation.until('the secret has the next step', () => storedAuthorities(simulation).generation === 4);
    await simulation.runFor(5 * MINUTE);
    simulation.scale(1);
    await simulation.until('it has its envelope', () => simulation.hosts.of(WORKERS)[0]?.keys);
    endOutage();
    await simulation.settle();

    expect(launched(simulation, WORKERS).isOn).toBe(false);
  });
});

it("the switch waits until the secret's replica has the new keys", async () => {
  const simulation = await aClusterToRotate({ workers: 0 });
  simulation.authorities.staleReplicas.push({ region: 'eu-west-1', reason: 'the key is disabled' });
  await rotate(simulation, 'encryption-key');
  await simulation.until('it says why', () => waitsText(simulation).includes('eu-west-1: the key is disabled'));
  expect(stepUnderWay(simulation)).toBe('trust control-plane');

  simulation.authorities.staleReplicas.pop();
  await untilStep(simulation, 'switch control-plane');
});

describe('a token Secret in a snapshot from before a rotation', () => {
  it("is signed again after a restore, or named while that is refused, and another cluster's is left", async () => {
    const simulation = await aClusterToRotate({ workers: 0 });
    const [token, guarded, foreign] = ['token', 'guarded', 'foreign'].map((name) => ({ namespace: 'shop', name }));
    const keyIds = () =>
      [token, guarded, foreign].map((each) => `${simulation.cluster.store.secrets.get(keyOf(each)).data.token}`);
    const create = () => [token, guarded].map((each) => putLegacyToken(simulation.cluster.store, each));
    create();
    putUsersSecret(simulation.cluster.store, foreign, LEGACY_TOKEN, { token: Buffer.from('foreign') });
    const [[old], snapshot] = [keyIds(), await backUp(simulation)];
    await rotate(simulation, 'service-account-key');
    await untilStep(simulation, 'switch workers');
    create();
    await simulation.settle();
    const [[current], before] = [keyIds(), simulation.cluster];

    await restoreSnapshot(simulation, snapshot);
    expect(simulation.cluster).not.toBe(before);
    simulation.cluster.store.isSecretGuarded = ({ name }) => name === 'guarded';
    await simulation.runFor(3 * MINUTE);
    expect(waitsText(simulation)).toContain('Secret shop/guarded holds a token from a withdrawn key');
    expect(keyIds()).toEqual([current, old, 'foreign']);
    simulation.cluster.store.isSecretGuarded = () => false;
    await simulation.settle();
    expect(keyIds()).toEqual([current, current, 'foreign']);
  });
});

describe("with the user's own issuer", () => {
  it('the switch waits until the user has published the new key, which cannot be confirmed in advance', async () => {
    const simulation = await aClusterToRotate({ workers: 0, settings: { serviceAccountIssuer: 'https://own.test' } });
    const confirm = () => callOperator(simulation, { ask: 'confirm-published' });
    await rotate(simulation, 'service-account-key');
    await untilStep(simulation, 'trust control-plane');
    expect((await confirm()).refused).toContain('muster status');
    await simulation.runFor(5 * MINUTE);
    expect(waitsText(simulation)).toMatch(/^rotation rotation-blocked: https:\/\/own.test must serve the new key/);

    simulation.issuerKeys = simulation.cluster.store.secrets.servedWith.serviceAccount.trusted;
    await confirm();
    await simulation.settle();
    expect(newKeys(simulation)).toEqual(['service-accounts']);
  });
});
