/** A group of two workers, from the target group that Auto Scaling kept for it in the last release, to none. */
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { eventually } from '../../e2e/support/lab.ts';
import { deployStack, statusOf, synthesized } from '../../e2e/support/stacks.ts';
import { untilState, workerGroup } from '../../e2e/support/workers.ts';

const NODE_PORT = 30_080;

function balancerFor({ VpcId, SubnetId }) {
  const resource = (type, Properties) => ({ Type: `AWS::ElasticLoadBalancingV2::${type}`, Properties });
  const Resources = { Balancer: resource('LoadBalancer', { Type: 'network', Subnets: [SubnetId] }) };
  const Outputs = {};
  for (const [index, name] of ['old', 'next', 'other'].entries()) {
    Resources[name] = resource('TargetGroup', {
      VpcId,
      Protocol: 'TCP',
      Port: NODE_PORT,
      HealthCheckIntervalSeconds: 5,
      TargetGroupAttributes: [{ Key: 'deregistration_delay.timeout_seconds', Value: '2' }],
    });
    Resources[`${name}Listener`] = resource('Listener', {
      LoadBalancerArn: { Ref: 'Balancer' },
      Protocol: 'TCP',
      Port: 80 + index,
      DefaultActions: [{ Type: 'forward', TargetGroupArn: { Ref: name } }],
    });
    Outputs[name] = { Value: { Ref: name } };
  }
  return { Resources, Outputs };
}

export function targetGroups(lab, base) {
  let elb;
  let server;
  const arns = {};

  const configWith = (...targetGroups) => lab.config({ ...base, nodeGroups: { general: { targetGroups } } });
  const targetsIn = async (TargetGroupArn) =>
    (await elb.describeTargetHealth({ TargetGroupArn })).TargetHealthDescriptions;
  const healthyIn = async (arn) =>
    (await targetsIn(arn)).flatMap(({ Target, TargetHealth }) => (TargetHealth.State === 'healthy' ? Target.Id : []));
  const untilServing = (arn) =>
    eventually(async () => expect((await healthyIn(arn)).sort()).toEqual((await workerGroup(lab)).ids.sort()));
  const untilEmpty = (arn) => eventually(async () => expect(await targetsIn(arn)).toEqual([]));

  /** A target takes seconds to turn healthy, so no gap fits between two polls. */
  async function fewestHealthy(arn, change) {
    const counts = [];
    let isOver = false;
    const look = async () => {
      for (; !isOver; await setTimeout(250)) counts.push((await healthyIn(arn)).length);
    };
    await Promise.all([look(), change().finally(() => (isOver = true))]);
    return Math.min(...counts, (await healthyIn(arn)).length);
  }

  beforeAll(async () => {
    // Scripted machines serve nothing, but every address of theirs is local to the lab's network.
    const daemon = Number.parseInt(readFileSync(lab.layout.lightDaemon, 'utf8'), 10);
    const serve = `net.createServer((socket) => socket.destroy()).listen(${NODE_PORT}); process.stdin.resume().on('end', process.exit)`;
    server = spawn('nsenter', [
      `--target=${daemon}`,
      '--user',
      '--net',
      '--preserve-credentials',
      process.execPath,
      '-e',
      serve,
    ]);

    elb = await lab.client(ElasticLoadBalancingV2);
    const { Reservations } = await (await lab.client(EC2)).describeInstances({
      InstanceIds: (await workerGroup(lab)).ids,
    });
    const cloudFormation = await lab.client(CloudFormation);
    const TemplateBody = JSON.stringify(balancerFor(Reservations[0].Instances[0]));
    await cloudFormation.createStack({ StackName: 'shop', TemplateBody });
    await eventually(async () => expect(await statusOf(lab, 'shop')).not.toBe('CREATE_IN_PROGRESS'));
    const [stack] = (await cloudFormation.describeStacks({ StackName: 'shop' })).Stacks;
    expect(stack.StackStatus, stack.StackStatusReason).toBe('CREATE_COMPLETE');
    for (const { OutputKey, OutputValue } of stack.Outputs) arns[OutputKey] = OutputValue;
  });
  beforeEach((context) => lab.showJournalOnFailure(context));
  afterAll(() => void server?.kill());

  it('are not taken from Auto Scaling, and the refused deploy costs no target', async () => {
    const stack = await synthesized(lab, base);
    const [, group] = Object.entries(stack.template.Resources).find(
      ([id, { Type }]) => Type === 'AWS::AutoScaling::AutoScalingGroup' && id.includes('general'),
    );
    group.Properties.TargetGroupARNs = [arns.old];
    await deployStack(lab, stack);
    await untilServing(arns.old);

    const fewest = await fewestHealthy(arns.old, () =>
      expect(lab.lab('deploy', '--config', configWith(arns.old))).rejects.toThrow('would leave it without targets'),
    );

    expect(fewest).toBe(2);
  });

  it('get the workers, and one that was filled by hand takes over from the old one with no gap', async () => {
    const Targets = (await workerGroup(lab)).ids.map((Id) => ({ Id }));
    await elb.registerTargets({ TargetGroupArn: arns.next, Targets });
    await untilServing(arns.next);

    const fewest = await fewestHealthy(arns.next, async () => {
      await lab.lab('deploy', '--config', configWith(arns.next, arns.other));
      await untilServing(arns.other);
      await untilEmpty(arns.old);
    });

    expect(fewest).toBe(2);
  });

  it('never have fewer healthy targets while a worker is replaced', async () => {
    await lab.ask('clearFaults', {});
    await lab.ask('addFault', { kind: 'slow-targets', delay: 10_000 });
    const [old] = (await workerGroup(lab)).ids;

    const fewest = await fewestHealthy(arns.next, async () => {
      await lab.run('muster', 'replace', old);
      await untilState(lab, old, 'left');
      await untilServing(arns.next);
    });

    expect(fewest).toBe(2);
  });

  it('lose the workers when a deploy drops them, and the others keep them', async () => {
    const fewest = await fewestHealthy(arns.next, async () => {
      await lab.lab('deploy', '--config', configWith(arns.next));
      await untilEmpty(arns.other);
    });
    await lab.lab('deploy', '--config', lab.config(base));

    await untilEmpty(arns.next);
    expect(fewest).toBe(2);
  });
}
