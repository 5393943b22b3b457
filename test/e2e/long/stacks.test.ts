/** Several stacks in one account: those that cannot work, and those that must not disturb each other. */
import { EC2 } from '@aws-sdk/client-ec2';
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { bootstrap } from '../../../lab/host/cdk.ts';
import { addDataToRestore, expectDataRestored, startFromOf } from '../scenarios/control-plane/start-from.ts';
import { NODE_SETTINGS, nodeSettings } from '../scenarios/nodes/node-settings.ts';
import { eventually, useLab } from '../support/lab.ts';
import { isReady } from '../support/readiness.ts';
import { deleteStack, deployStack, rolledBackCreation, synthesized } from '../support/stacks.ts';
import { resize } from '../support/workers.ts';
import { installTenant, untilDenying } from '../support/workloads/tenant.ts';

const lab = useLab('test-stacks');

beforeEach((context) => lab.showJournalOnFailure(context));

const small = (name, changes = {}) =>
  synthesized(lab, { name, controlPlane: { size: 1 }, nodeGroups: { general: { minSize: 1 } }, ...changes });

const failureOf = (stack, options) => rolledBackCreation(lab, stack, options);

function resourcesOf({ template }, pattern) {
  const found = Object.entries(template.Resources).filter(([id]) => pattern.test(id));
  expect(found).not.toEqual([]);
  return found.map(([, { Properties }]) => Properties);
}

/** While a lane does not run, the hooks end only by their timeout. */
async function broken(name, pattern, damage) {
  const stack = await small(name, { timers: { hookTimeout: '30s' }, nodeGroups: { general: { minSize: 0 } } });
  for (const properties of resourcesOf(stack, pattern)) damage(properties);
  return stack;
}

const synthesizeBroken = () =>
  Promise.all([
    broken('permission', /^ClusterLanescontrolplaneRoleDefaultPolicy/, ({ PolicyDocument }) => {
      PolicyDocument.Statement = PolicyDocument.Statement.filter(({ Action }) => Action !== 'ssm:SendCommand');
    }),
    broken('rule', /^ClusterLanesRules/, (rule) => {
      rule.Targets = rule.Targets.filter(({ Arn }) => !JSON.stringify(Arn).includes('controlplane'));
    }),
    broken('variable', /^ClusterLanescontrolplaneFunction[0-9A-F]{8}$/, ({ Environment }) => {
      delete Environment.Variables.MUSTER_TARGET_GROUP;
    }),
  ]);

/** Workers are tried only once a control-plane node is in service. */
const WORKERLESS = { nodeGroups: { general: { minSize: 1, commands: { beforeJoin: ['exit 7'] } } } };
/** This timeout only ends a creation that hangs: six stacks share the machine. */
const LONG_TIMEOUT = { groupTimeout: 14 * 60_000 };

/** By stack name. */
const failures = {};
let blueStack;

// All at once, since each spends most of its time waiting.
beforeAll(async () => {
  await lab.tryLab('down', '--force');
  await lab.lab('up', '--empty');
  await bootstrap(lab.layout);
  const { vpc } = await lab.ask('connection');
  const [[permission, ...failing], workerless, ...working] = await Promise.all([
    synthesizeBroken(),
    small('workerless', WORKERLESS),
    small('blue', { vpc, ...NODE_SETTINGS }),
    small('green', { vpc: { ...vpc, subnets: vpc.subnets.slice(1, 2) }, network: 'none' }),
  ]);
  [blueStack] = working;
  // Its fault shows only after a machine has booted and its lane has made several passes, on a crowded host.
  failures[permission.stackName] = failureOf(permission, { groupTimeout: 120_000 });
  for (const stack of failing) failures[stack.stackName] = failureOf(stack, { groupTimeout: 40_000 });
  failures[workerless.stackName] = failureOf(workerless, LONG_TIMEOUT);
  await Promise.all(working.map((stack) => deployStack(lab, stack, LONG_TIMEOUT)));
  await installTenant(lab, 'control-plane', 'blue');
});

const nodesOf = async (name) => (await lab.get('nodes', `--context=${name}`)).items;

describe.concurrent('node settings', () => nodeSettings(lab, 'blue'));

describe('two clusters in one given VPC', () => {
  it('both come up, each with its own nodes, in the subnets that it chose', async () => {
    for (const name of ['blue', 'green']) {
      const { nodes } = await lab.settled(name);
      expect((await nodesOf(name)).map(({ metadata }) => metadata.name).sort()).toEqual(
        nodes.map(({ id }) => id).sort(),
      );
      expect(nodes).toHaveLength(2);
    }
    expect((await lab.settled('green')).nodes.map(({ zone }) => zone)).toEqual(['us-east-1b', 'us-east-1b']);
  });

  it('have Ready nodes only where a network was installed', async () => {
    expect((await nodesOf('blue')).map(isReady)).toEqual([true, true]);
    expect((await nodesOf('green')).map(isReady)).toEqual([false, false]);
  });

  it('get a worker joined by the schedule alone, when every event is dropped', async () => {
    await lab.ask('addFault', { kind: 'drop-events' });

    await resize(lab, 2, 'blue');
    const { nodes } = await lab.settled('blue');
    await lab.ask('clearFaults', {});

    const hooks = (await lab.ask('events')).filter(
      ({ detail }) => detail.LifecycleHookName === 'muster-blue-worker-launch',
    );
    expect(nodes.map(({ node }) => node)).toEqual(['Ready', 'Ready', 'Ready']);
    expect(hooks.map(({ deliveries }) => deliveries > 0)).toEqual([true, false]);
  });
});

describe('a creation rolls back to nothing', () => {
  async function expectRolledBack(name, cause) {
    expect(await failures[`muster-${name}`]).toMatch(new RegExp(`^ROLLBACK_COMPLETE\n.*${cause}`, 's'));
    expect(JSON.stringify(await lab.ask('inventory'))).not.toContain(`muster-${name}`);
  }

  it('when the template lacks a permission, a rule or a variable', async () => {
    for (const name of ['permission', 'rule', 'variable']) await expectRolledBack(name, 'Group did not stabilize');

    const log = (await lab.journal()).map(({ text }) => text).join('\n');
    const InstanceIds = (await lab.ask('commands')).flatMap(({ invocations }) =>
      invocations.map(({ instanceId }) => instanceId),
    );
    const { Reservations } = await (await lab.client(EC2)).describeInstances({
      InstanceIds: [...new Set(InstanceIds)],
    });
    const reached = Reservations.flatMap(({ Instances }) => Instances).map(
      ({ Tags }) => Tags.find(({ Key }) => Key === 'muster/cluster').Value,
    );
    expect(log).toMatch(/not authorized to perform: ssm:SendCommand/);
    expect(log).toContain("the function's environment has no MUSTER_TARGET_GROUP");
    expect(
      ['permission', 'rule', 'variable'].filter((name) => reached.includes(name)),
      'got as far as a script',
    ).toEqual([]);
    expect(reached).toContain('blue');
  });

  it('when a control-plane node is in service but the cluster never gets usable, and names the cause', () =>
    expectRolledBack('workerless', 'launches in group general failed, and none worked.*commands\\.beforeJoin'));
});

describe('the two that are left', () => {
  it('must be told apart by name', async () => {
    expect((await lab.try('muster', ['status'])).stderr).toBe('muster: choose a cluster with --cluster: blue, green\n');
  });

  it('are not disturbed by a third stack that takes the name of one', async () => {
    const before = await lab.ask('inventory');

    const failure = await failureOf({ ...blueStack, stackName: 'impostor' });

    expect(failure).toMatch(/^ROLLBACK_COMPLETE\n.*muster-blue-\w+ already exists/s);
    expect(await lab.ask('inventory')).toEqual(before);
  });

  it('are deleted one at a time, also with no API to drain through, and only the authorities stay', async () => {
    const blue = (await lab.settled('blue')).nodes.map(({ id }) => id);
    const green = (await lab.settled('green')).nodes;
    await lab.lab('kill', green.find(({ group }) => group === 'control-plane').id);
    await eventually(async () =>
      expect((await lab.try('muster', ['status', '--cluster=green'])).stdout).toContain('not healthy'),
    );

    await deleteStack(lab, 'muster-green');
    expect((await lab.settled()).nodes.map(({ id }) => id)).toEqual(blue);
    expect(
      (await lab.ask('commands')).filter(({ script }) => script === 'init'),
      'one for each cluster that came up',
    ).toHaveLength(3);

    await addDataToRestore(lab, 'blue');
    await deleteStack(lab, 'muster-blue');
    const { secrets, ...others } = await lab.ask('inventory');
    expect(secrets.map((name) => /^muster-(\w+)-ClusterStoreAuthorities/.exec(name)?.[1]).sort()).toEqual([
      'blue',
      'green',
    ]);
    expect(Object.values(others).flat()).toEqual([]);
  });
});

describe('a new stack', () => {
  it('starts from a snapshot that holds a fail-closed webhook, whose backend has no node left', async () => {
    const { vpc } = await lab.ask('connection');
    const { imageRegistry, registryMirrors } = NODE_SETTINGS;
    const startFrom = await startFromOf(lab, 'blue');

    await deployStack(lab, await small('blue', { vpc, imageRegistry, registryMirrors, startFrom }), LONG_TIMEOUT);

    await untilDenying(lab);
    await expectDataRestored(lab, 'blue');
    expect((await lab.status()).failures).toEqual([]);
  });
});
