/** The command as a user runs it, with the real SDK, and an AWS on loopback. Most use the single file, which starts faster. */
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeEach, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { explainFailure } from '../../../cli/account.ts';
import { installSingleFile } from '../../single-file.ts';

const bin = await installSingleFile();
const folder = mkdtempSync(join(tmpdir(), 'muster-'));
const config = join(folder, 'config');
writeFileSync(
  config,
  '[profile prod]\nregion = eu-north-1\naws_access_key_id = AKIAPROD\naws_secret_access_key = any\n',
);

let account;
const aws = createServer((request, response) => {
  const [key, , region] = /Credential=([^,]+)/.exec(request.headers.authorization)[1].split('/');
  const invoked = /functions\/([^/]+)/.exec(request.url)?.[1];
  account.calls.push([key, region, invoked ?? 'groups'].join(' '));
  const { type, message } = (invoked && account.functionError) || account.error || {};
  const tag = (key, value) => `<member><Key>muster/${key}</Key><Value>${value}</Value></member>`;
  const groups = account.clusters.map((text) => {
    const [name, group = 'general', ...states] = text.split(' ');
    const tags = tag('cluster', name) + tag('group', group) + tag('role', group === 'control-plane' ? group : 'worker');
    const instances = states.map((state) => `<member><LifecycleState>${state}</LifecycleState></member>`);
    return `<member><Tags>${tags}</Tags><Instances>${instances.join('')}</Instances></member>`;
  });
  const list = `<DescribeAutoScalingGroupsResult><AutoScalingGroups>${groups.join('')}</AutoScalingGroups></DescribeAutoScalingGroupsResult>`;
  if (type) response.writeHead(403, { 'x-amzn-errortype': type });
  if (account.isCrashing && invoked) response.setHeader('x-amz-function-error', 'Unhandled');
  const { answer = { format: 1, isSettled: true, isHealthy: true } } = account;
  if (invoked) response.end(JSON.stringify(type ? { message } : answer));
  else if (type)
    response.end(`<ErrorResponse><Error><Code>${type}</Code><Message>${message}</Message></Error></ErrorResponse>`);
  else response.end(`<DescribeAutoScalingGroupsResponse>${list}</DescribeAutoScalingGroupsResponse>`);
});
await once(aws.listen(0, '127.0.0.1'), 'listening');

beforeEach(() => {
  account = { calls: [], clusters: ['shop', 'shop'] };
});
afterAll(() => {
  aws.close();
  rmSync(folder, { recursive: true });
});

function muster(args, variables = {}, program = join(bin, 'muster')) {
  const endpoint = `http://127.0.0.1:${aws.address().port}`;
  const env = { ...process.env, AWS_ENDPOINT_URL: endpoint, AWS_CONFIG_FILE: config, ...variables };
  return new Promise((resolve) => {
    execFile(program, args, { env }, (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr }));
  });
}

const status = (args, variables) => muster(['status', '--json', ...args], variables);

const NO_REGION = { AWS_REGION: undefined, AWS_DEFAULT_REGION: undefined };
const NO_KEYS = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };

describe('the only cluster is found', () => {
  it.each([
    ['AWS_PROFILE', [], { ...NO_REGION, ...NO_KEYS, AWS_PROFILE: 'prod' }, 'AKIAPROD eu-north-1'],
    ['flags', ['--profile', 'prod', '--region', 'sa-east-1'], {}, 'AKIAPROD sa-east-1'],
    [
      'AWS_DEFAULT_REGION',
      [],
      { ...NO_REGION, AWS_DEFAULT_REGION: 'eu-west-3', MUSTER_CLUSTER: '' },
      'AKIANOBODY eu-west-3',
    ],
  ])('by %s', async (_how, args, variables, signer) => {
    expect(await status(args, variables)).toMatchObject({ code: 0, stderr: '' });
    expect(account.calls).toEqual([`${signer} groups`, `${signer} muster-shop-viewer`]);
  });
});

describe('one line says what to do', () => {
  const denial = (call) =>
    `User: arn:aws:iam::123456789012:user/ada is not authorized to perform: ${call} because no policy allows it`;
  const VIEWER = 'arn:aws:lambda:us-east-1:123456789012:function:muster-shop-viewer';

  it.each([
    { variables: NO_REGION, says: 'no AWS region is set: use --region' },
    { variables: NO_KEYS, says: 'no AWS credentials were found: sign in' },
    { args: ['--profile', 'typo'], says: 'for the profile typo' },
    { clusters: [], says: 'there is no Muster cluster in this account in us-east-1', ends: [5, 'no-such-cluster'] },
    { clusters: ['shop', 'blog'], says: 'choose a cluster with --cluster: blog, shop', ends: [1, 'usage'] },
    {
      error: { type: 'AccessDenied', message: denial('autoscaling:DescribeAutoScalingGroups') },
      says: 'user/ada may not call autoscaling:DescribeAutoScalingGroups: ask for that permission, or name the cluster',
    },
    {
      args: ['--cluster', 'shop'],
      error: { type: 'AccessDeniedException', message: denial(`lambda:InvokeFunction on resource: ${VIEWER}`) },
      says: `may not call lambda:InvokeFunction on ${VIEWER}: ask for that permission`,
    },
    {
      args: ['--cluster', 'shop'],
      functionError: { type: 'AccessDeniedException', message: denial('lambda:InvokeFunction') },
      says: 'may not call lambda:InvokeFunction: ask',
    },
    {
      args: ['--cluster', 'shpo'],
      functionError: { type: 'AccessDeniedException', message: denial('lambda:InvokeFunction') },
      says: 'there is no cluster named shpo',
      ends: [5, 'no-such-cluster'],
    },
    { isCrashing: true, answer: { errorMessage: 'Task timed out' }, says: 'muster-shop-viewer failed: Task timed out' },
    { args: ['--colour'], says: "unknown option '--colour'", ends: [1, 'usage'] },
    { args: ['--timeout', 'soon'], says: 'Write a duration', ends: [1, 'usage'] },
  ])('$says', async ({ args = [], variables, says, ends = [6, 'could-not-ask'], ...state }) => {
    Object.assign(account, state);

    const { code, stdout, stderr } = await status(args, variables);

    expect(stderr.trim().split('\n')).toEqual([expect.stringContaining(says)]);
    expect(JSON.parse(stdout)).toEqual({ format: 1, error: { code: ends[1], message: expect.stringContaining(says) } });
    expect(code).toBe(ends[0]);
  });

  it.each(['status', 'token', 'kubeconfig --print', 'shell i-0123456789abcdef0'])(
    'when %s names a cluster that is not there',
    async (line) => {
      account.error = { type: 'ResourceNotFoundException', message: 'Function not found' };

      const { code, stdout, stderr } = await muster([...line.split(' '), '--cluster', 'shpo']);

      expect([code, stdout]).toEqual([5, '']);
      expect(stderr).toBe(
        'muster: there is no cluster named shpo in this account in us-east-1: check --profile and --region\n',
      );
    },
  );

  it.each([
    ['ExpiredTokenException', 'The token is expired', 'have expired: sign in again'],
    ['InvalidSignatureException', 'No match.\n\nThe Canonical String was', 'check the profile (No match.)'],
    ['CredentialsProviderError', 'The SSO session has expired.\nRun aws sso login.', 'has expired. Run aws sso login.'],
  ])('for %s, also beneath another error', (name, message, says) => {
    const cause = Object.assign(new Error(message), { name });

    expect(explainFailure(new Error('no token', { cause }))).toContain(says);
  });
});

it('kubeconfig --json says what it wrote, and where', async () => {
  account.answer = { apiHost: 'api.example', authority: 'any' };
  const file = join(folder, 'kubeconfig');

  const { stdout } = await muster(['kubeconfig', '--json', '--kubeconfig', file]);

  expect(JSON.parse(stdout)).toEqual({
    format: 1,
    cluster: 'shop',
    context: 'muster-shop',
    file,
    server: 'https://api.example:6443',
    via: 'private',
  });
});

describe('the exit code', () => {
  const aStatus = (state) => ({ format: 1, pauses: [], waits: [], problems: [], pending: ['2 joining'], ...state });
  const CHANGING = aStatus({ isSettled: false, isHealthy: true });

  it.each([
    [2, 'changing', [], CHANGING],
    [3, 'unhealthy', [], aStatus({ isSettled: true, isHealthy: false })],
    [3, 'unhealthy and changing', [], aStatus({ isSettled: false, isHealthy: false })],
    [4, 'not settled in time', ['--wait', '--timeout', '0s'], CHANGING],
  ])('is %i, beside the status, for a cluster that is %s', async (code, _state, args, answer) => {
    account.answer = answer;

    const result = await status(args);

    expect([result.code, JSON.parse(result.stdout)]).toEqual([code, answer]);
  });

  it('is 1 for a request that the cluster refuses', async () => {
    account.answer = { refused: 'no such group' };

    const { code, stdout } = await muster(['resume', 'typo', '--json']);

    expect([code, JSON.parse(stdout).error]).toEqual([1, { code: 'failed', message: 'no such group' }]);
  });

  it('is 4 for a snapshot that is not taken in time', async () => {
    account.answer = { stsHost: 'sts.test' };

    const { code, stdout } = await muster(['backup', '--timeout', '0s', '--json']);

    expect([code, JSON.parse(stdout).error.code]).toEqual([4, 'timed-out']);
  });

  it.each([
    [['--json']],
    [['stauts', '--json']],
    [['pause', '--json']],
    [['restore', '--json']],
    [['backup', 'list', 'x', '--json']],
  ])('is 1, with JSON, for the usage %j', async (args) => {
    const { code, stdout } = await muster(args);

    expect([code, JSON.parse(stdout).error.code, account.calls]).toEqual([1, 'usage', []]);
  });
});

describe('diff', () => {
  const diff = (...args) => muster(['diff', ...args], {}, 'bin/muster');
  const group = { name: 'general', change: 'kept', settings: [], size: 2, nodes: [] };

  it('shows the creation of a cluster that does not exist, and where it looked', async () => {
    account.error = { type: 'ResourceNotFoundException', message: 'Function not found' };

    const [plain, strict] = await Promise.all([diff(), diff('--exit-code', '--json')]);

    expect(plain).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/general: added.*demo .* us-east-1. A deploy would create/s),
    });
    expect([strict.code, JSON.parse(strict.stdout)]).toMatchObject([2, { format: 1, cluster: 'demo', isNew: true }]);
  });

  it.each([
    [0, 'only drift', { drift: ['a tag is gone'] }],
    [2, 'a replaced node', { groups: [{ ...group, nodes: [{ id: 'i-1', reason: 'its image' }] }] }],
    [2, 'a dropped add-on', { addons: [{ name: 'web', change: 'removed', deleted: [], keptIfInUse: [] }] }],
    [1, 'a refusal', { objections: ['podCidr is fixed'], groups: [{ ...group, change: 'added' }] }],
  ])('--exit-code exits %i for %s', async (code, _what, changes) => {
    account.answer = { format: 1, cluster: 'demo', objections: [], groups: [group], ...changes };

    expect(await diff('--exit-code')).toMatchObject({ code, stderr: '' });
  });
});

describe('list', () => {
  it('has each cluster once, with its instances in service', async () => {
    account.clusters = [
      'shop spot InService Pending',
      'shop control-plane InService',
      'blog control-plane',
      'shop general InService',
    ];

    expect(JSON.parse((await muster(['list', '--json'])).stdout)).toEqual({
      format: 1,
      region: 'us-east-1',
      clusters: [
        { name: 'blog', controlPlaneNodes: 0, workers: 0, nodeGroups: [] },
        { name: 'shop', controlPlaneNodes: 1, workers: 2, nodeGroups: ['general', 'spot'] },
      ],
    });
    expect((await muster(['list'])).stdout).toMatch(/^shop +1 +2 +general, spot$/m);
  });

  it('does not fail for an empty region', async () => {
    account.clusters = [];

    expect(await muster(['list'])).toMatchObject({ code: 0, stdout: expect.stringContaining('no Muster cluster') });
  });
});

describe("a kubeconfig's entry", () => {
  const [onlyNode, ofNpx] = [join(folder, 'node'), join(folder, 'node_modules/.bin')];
  for (const each of [onlyNode, ofNpx]) mkdirSync(each, { recursive: true });
  symlinkSync(process.execPath, join(onlyNode, 'node'));
  symlinkSync(join(bin, 'muster'), join(ofNpx, 'muster'));

  async function execOf(args, variables) {
    account.answer = { apiHost: 'api.example', authority: 'any' };
    const { stdout, stderr } = await muster(['kubeconfig', '--print', '--profile', 'prod', ...args], variables);
    const { command, args: words, env } = parse(stdout).users[0].user.exec;
    return { line: [command, ...words].join(' '), variables: env.map(({ name }) => name), stderr };
  }

  it('names muster when the PATH has it', async () => {
    expect(await execOf([], { PATH: `${onlyNode}:${bin}` })).toEqual({
      line: 'muster token --cluster shop',
      variables: ['AWS_REGION', 'AWS_PROFILE', 'AWS_ENDPOINT_URL'],
      stderr: '',
    });
  });

  it("has this copy's path, and says so, when only npx has put it there", async () => {
    expect(await execOf([], { PATH: `${ofNpx}:${onlyNode}`, npm_command: 'exec' })).toMatchObject({
      line: `node ${realpathSync(bin)}/muster token --cluster shop`,
      stderr: expect.stringContaining('this machine only'),
    });
  });

  it('has nothing of this machine with --portable', async () => {
    expect(await execOf(['--portable'], { PATH: onlyNode })).toEqual({
      line: 'muster token --cluster shop',
      variables: ['AWS_REGION'],
      stderr: '',
    });
  });
});

describe('the single file', () => {
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));

  it('prints its version, also beneath a package of ES modules', async () => {
    writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
    cpSync(join(bin, 'muster'), join(folder, 'muster'));

    expect(await muster(['--version'], {}, join(folder, 'muster'))).toEqual({
      code: 0,
      stdout: `${version}\n`,
      stderr: '',
    });
    expect(await muster(['status', '--json'], {}, join(folder, 'muster'))).toMatchObject({ code: 0, stderr: '' });
  });

  it.each(['diff --app cdk.out', 'lab up --light', 'init'])('says what to install for %s', async (line) => {
    expect(await muster(line.split(' '))).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('install cdk-muster'),
    });
  });
});
