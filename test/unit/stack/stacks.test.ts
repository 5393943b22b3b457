import { describe, expect, it } from 'vitest';
import { unsupported } from '../../../lab/cloud/errors.ts';
import { changesOf } from '../../../lab/stack/changes.ts';
import { stacksOf } from './deploy.ts';

function anAccount(parameters) {
  const log = [];
  const counts = {};
  const Thing = {
    properties: ['Name', 'Size', 'Uses', 'Fails', 'Stuck', 'Odd'],
    replacedBy: ['Name'],
    create({ Odd }, { logicalId }) {
      if (Odd) throw unsupported('odd things');
      counts[logicalId] = (counts[logicalId] ?? 0) + 1;
      const id = logicalId + counts[logicalId];
      log.push(`create ${id}`);
      return { id, attributes: { Arn: `arn:${id}` } };
    },
    update(physical, { Size, Uses }) {
      log.push(`update ${physical.id} to ${Uses ?? Size}`);
      return physical;
    },
    async settle(_physical, { Fails }) {
      if (Fails) throw new Error('it failed');
    },
    delete({ id }, { Stuck }) {
      if (Stuck) throw new Error('it is in use');
      log.push(`delete ${id}`);
    },
  };
  const account = stacksOf({ Thing, Custom: Thing }, parameters);
  const deploy = (Resources, options) => account.deploy('demo', { Resources }, options);
  return { ...account, deployStack: account.deploy, deploy, taken: () => log.splice(0) };
}

const thing = (Properties = {}, attributes = {}) => ({ Type: 'Thing', Properties, ...attributes });
const failuresOf = ({ events }) =>
  events.flatMap(({ resource, status, reason }) =>
    resource && status.endsWith('_FAILED') ? `${resource.logicalId} ${status}: ${reason}` : [],
  );

describe("the lab's CloudFormation", () => {
  it('creates in dependency order, and deletes in the reverse, keeping what is retained', async () => {
    const { stacks, deploy, taken } = anAccount();

    const stack = await deploy({
      C: thing({}, { DependsOn: 'B' }),
      B: thing({ Uses: { Ref: 'A' } }, { DeletionPolicy: 'RetainExceptOnCreate' }),
      A: thing(),
    });
    await stacks.destroy(stack);

    expect(taken()).toEqual(['create A1', 'create B1', 'create C1', 'delete C1', 'delete A1']);
    expect([stacks.find('demo'), stacks.find(stack.stack.id).status]).toEqual([undefined, 'DELETE_COMPLETE']);
  });

  it('undoes a creation, with the resource that failed and those retained only afterwards', async () => {
    const { deploy, taken } = anAccount();
    const resources = {
      A: thing({}, { DeletionPolicy: 'RetainExceptOnCreate' }),
      B: thing({ Fails: true }, { DependsOn: 'A' }),
      C: thing({}, { DependsOn: 'B' }),
    };

    const stack = await deploy(resources);

    expect([stack.status, ...failuresOf(stack)]).toEqual(['ROLLBACK_COMPLETE', 'B CREATE_FAILED: it failed']);
    expect(taken()).toEqual(['create A1', 'create B1', 'delete B1', 'delete A1']);
    await expect(deploy(resources)).rejects.toThrow('is in ROLLBACK_COMPLETE state and can not be updated');
  });

  it('replaces by creating first, points dependants at the new one, and cleans up last', async () => {
    const { deploy, taken } = anAccount();
    await deploy({ A: thing({ Name: 'x' }), B: thing({ Uses: { Ref: 'A' } }), Same: thing() });
    taken();

    await deploy({ A: thing({ Name: 'y' }), B: thing({ Uses: { Ref: 'A' } }), Same: thing() });

    expect(taken()).toEqual(['create A2', 'update B1 to A2', 'delete A1']);
  });

  it('rolls an update back to the original resources', async () => {
    const { deploy, taken } = anAccount();
    await deploy({ A: thing({ Name: 'x' }), B: thing({ Uses: { Ref: 'A' } }) });
    taken();

    const stack = await deploy({ A: thing({ Name: 'y' }), B: thing({ Uses: { Ref: 'A' }, Fails: true }) });

    expect([stack.status, ...failuresOf(stack)]).toEqual(['UPDATE_ROLLBACK_COMPLETE', 'B UPDATE_FAILED: it failed']);
    expect(taken()).toEqual(['create A2', 'update B1 to A2', 'update B1 to A1', 'delete A2']);
  });

  it('keeps all that an undeletable resource depends on', async () => {
    const { stacks, deploy } = anAccount();
    const stack = await deploy({ A: thing(), B: thing({ Stuck: true }, { DependsOn: 'A' }), C: thing() });

    await stacks.destroy(stack);

    expect([stack.status, ...[...stack.live.keys()].sort()]).toEqual(['DELETE_FAILED', 'A', 'B']);
  });

  it.each([
    [{}, 'At least one Resources member'],
    [{ A: thing({ Uses: { Ref: 'B' } }) }, 'refers to B'],
    [{ A: thing({ Uses: { 'Fn::Sub': `\${B.Arn}` } }) }, 'refers to B'],
    [{ A: thing({}, { Condition: 'x' }) }, 'Unresolved condition dependency x'],
    [{ A: thing({ Uses: { 'Fn::ImportValue': 'x' } }) }, 'No export named x found'],
    [{ A: thing({ Uses: { Ref: 'B' } }), B: thing({}, { DependsOn: 'A' }) }, 'Circular dependency'],
    [Object.fromEntries(Array.from({ length: 501 }, (_, index) => [`A${index}`, thing()])), 'maximum allowed, 500'],
  ])('refuses a template that CloudFormation would (%#)', async (resources, message) => {
    const { stacks, deploy } = anAccount();

    await expect(deploy(resources)).rejects.toThrow(message);
    expect(stacks.all()).toEqual([]);
  });

  it('fills in parameters, conditions and substitutions', async () => {
    const { deployStack } = anAccount({ '/image': 'ami-1' });
    const Uses = { 'Fn::Sub': `\${Image} in \${AWS::Region} for \${A.Arn}, \${!kept}` };

    const { live } = await deployStack(
      'demo',
      {
        Parameters: {
          Image: { Type: 'AWS::SSM::Parameter::Value<String>', Default: '/image' },
          Names: { Type: 'CommaDelimitedList', Default: '' },
        },
        Conditions: {
          Empty: { 'Fn::Equals': ['', { 'Fn::Join': ['', { Ref: 'Names' }] }] },
          Given: { 'Fn::Not': [{ Condition: 'Empty' }] },
        },
        Resources: {
          A: thing({ Size: { 'Fn::If': ['Given', { Ref: 'AWS::NoValue' }, { Ref: 'Unwanted' }] } }),
          B: thing({ Uses, Name: { 'Fn::Select': [1, { Ref: 'Names' }] } }, { Condition: 'Given' }),
          Unwanted: thing({}, { Condition: 'Empty' }),
        },
      },
      { parameters: { Names: 'x,y' } },
    );

    expect([...live.values()].map(({ properties }) => properties)).toStrictEqual([
      {},
      { Name: 'y', Uses: `ami-1 in us-east-1 for arn:A1, \${kept}` },
    ]);
  });

  it('predicts which resources a template adds, replaces, updates and removes', async () => {
    const { stacks, deploy } = anAccount();
    const users = {
      B: thing({ Uses: { Ref: 'A' } }),
      C: thing({ Name: { Ref: 'A' } }),
      D: thing({ Uses: { Ref: 'B' } }),
    };
    const stack = await deploy({ A: thing({ Name: 'x' }), ...users, Old: thing() });
    const body = JSON.stringify({ Resources: { A: thing({ Name: 'y' }), ...users, New: thing() } });

    const changes = changesOf(stack, stacks.revise(stack, { body, parameters: {}, tags: {} }));

    expect(changes.map((each) => [each.LogicalResourceId, each.Action, each.Replacement])).toEqual([
      ['A', 'Modify', 'True'],
      ['B', 'Modify', 'False'],
      ['C', 'Modify', 'Conditional'],
      ['New', 'Add', undefined],
      ['Old', 'Remove', undefined],
    ]);
  });
});

describe('with rollback disabled, a stack', () => {
  const options = { disableRollback: true };
  const resources = (Fails) => ({ A: thing({ Fails }), B: thing({}, { DependsOn: 'A' }), C: thing() });

  it('keeps what worked, and the next update takes up what failed', async () => {
    const { deploy, taken } = anAccount();
    expect((await deploy(resources(true), options)).status).toBe('CREATE_FAILED');
    expect(taken()).toEqual(['create A1', 'create C1']);

    await expect(deploy(resources(false))).rejects.toThrow('use the disable-rollback parameter');
    expect((await deploy(resources(false), options)).status).toBe('UPDATE_COMPLETE');
    expect(taken()).toEqual(['create A2', 'create B1', 'delete A1']);
  });

  it('can be rolled back later to the last template that worked', async () => {
    const { stacks, deploy, taken } = anAccount();
    await deploy({ A: thing({ Size: 1 }) });
    const stack = await deploy({ A: thing({ Size: 2, Fails: true }), B: thing() }, options);
    taken();

    await stacks.rollBack(stack);

    expect([stack.status, ...taken()]).toEqual(['UPDATE_ROLLBACK_COMPLETE', 'update A1 to 1', 'delete B1']);
  });
});

describe('an export that another stack imports', () => {
  const exporting = (Name) => ({
    Resources: { A: thing({ Name }) },
    Outputs: { Id: { Value: { Ref: 'A' }, Export: { Name: 'shared' } } },
  });

  it('can be neither changed, deleted nor exported again', async () => {
    const { stacks, deployStack } = anAccount();
    const producer = await deployStack('producer', exporting('x'));
    const consumer = await deployStack('consumer', {
      Resources: { B: thing({ Uses: { 'Fn::ImportValue': 'shared' } }) },
    });

    await deployStack('producer', exporting('y'));
    await stacks.destroy(producer);
    const rival = await deployStack('rival', exporting('z'));

    const reasons = [...producer.events, ...rival.events].flatMap(
      ({ reason = '' }) => reason.match(/.*export.*/) ?? [],
    );
    expect(consumer.live.get('B').properties).toEqual({ Uses: 'A1' });
    expect([producer.status, rival.status]).toEqual(['UPDATE_ROLLBACK_COMPLETE', 'ROLLBACK_COMPLETE']);
    expect(reasons).toEqual([
      'Cannot update export shared as it is in use by consumer.',
      'Delete canceled. Cannot delete export shared as it is in use by consumer.',
      'Export with name shared is already exported by stack producer.',
    ]);
  });
});

describe('what the lab does not model', () => {
  const at = (path, resource) => ({ ...resource, Metadata: { 'aws:cdk:path': path } });
  const Spec = at('demo/Cluster/Spec/Default', { Type: 'Custom::MusterSpec' });
  const CASES = [
    [{ Type: 'AWS::KMS::Key' }, 'AWS::KMS::Key'],
    [thing({ Colour: 'red' }), 'Colour'],
    [thing({ Odd: true }), 'odd things'],
    [thing({ Size: { 'Fn::Cidr': [] } }), 'Fn::Cidr'],
    [thing({ Size: '{{resolve:ssm:x}}' }), 'dynamic references'],
  ];

  it.each(CASES)("is refused in a resource of Muster's (%#)", async (resource, what) => {
    const { deploy } = anAccount();

    const refusal = await deploy({ Spec, A: at('demo/Cluster/A', resource) }).then(
      failuresOf,
      ({ message }) => message,
    );

    expect(String(refusal)).toMatch(new RegExp(`does not support .*${what}`));
  });

  it.each(CASES)("is listed once in a user's, to which others can refer (%#)", async (resource, what) => {
    const { deploy, deployStack, listed } = anAccount();
    const resources = {
      Spec,
      A: at('demo/ClusterKey', resource),
      B: thing({ Uses: { 'Fn::GetAtt': ['A', 'KeyArn'] } }),
    };

    const { status, live } = await deploy(resources);
    await deployStack('second', { Resources: resources });

    expect([status, live.get('B').properties.Uses]).toEqual(['CREATE_COMPLETE', expect.stringMatching(/^arn:aws:/)]);
    expect(listed).toEqual([expect.stringContaining(what)]);
  });
});
