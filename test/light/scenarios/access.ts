import { spawn } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { globSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { IAM } from '@aws-sdk/client-iam';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { SSMClient, StartSessionCommand } from '@aws-sdk/client-ssm';
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import { beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { connectOperator } from '../../../shared/api/operator-client.ts';
import { timeoutsOn } from '../../../shared/clients/timeout.ts';
import { MINUTE, systemClock } from '../../../shared/core/clock.ts';
import { eventually } from '../../e2e/support/lab.ts';
import { blocksOf } from '../../manual-blocks.ts';
import { freePort } from '../../ports.ts';
import { installSingleFile } from '../../single-file.ts';

const roleArn = (name) => `arn:aws:iam::123456789012:role/${name}`;
const ALICE = 'arn:aws:sts::123456789012:assumed-role/Viewers/alice@example.com';

const RECIPES = 'docs/tasks/run-from-a-pipeline.md';
/** The people here have the command as a colleague does. */
const bin = await installSingleFile();

/** What the lab's cluster must have in its settings. */
export const ACCESS = {
  endpointAccess: { publicCidrs: ['203.0.113.0/24'] },
  timers: { apiDrain: '5s' },
  access: [
    { role: roleArn('people/Viewers'), groups: ['readers', 'auditors'] },
    { role: roleArn('Admins'), groups: ['kubeadm:cluster-admins'], operator: true },
    {
      permissionSet: 'Developers',
      accessPolicies: [
        { policy: 'view', namespaces: ['default'] },
        { policy: 'admin', namespaces: ['developers'] },
      ],
      shell: true,
    },
    ...blocksOf(RECIPES, 'yaml').flatMap((text) => parse(text).access),
  ],
};

export function accessScenarios(lab) {
  async function assume(role, RoleSessionName) {
    const sts = await lab.client(STSClient);
    const { Credentials } = await sts.send(new AssumeRoleCommand({ RoleArn: roleArn(role), RoleSessionName }));
    const { AccessKeyId: accessKeyId, SecretAccessKey: secretAccessKey, SessionToken: sessionToken } = Credentials;
    const { endpoint } = await lab.ask('connection');
    const variables = [
      `AWS_ACCESS_KEY_ID=${accessKeyId}`,
      `AWS_SECRET_ACCESS_KEY=${secretAccessKey}`,
      `AWS_SESSION_TOKEN=${sessionToken}`,
      `KUBECONFIG=${join(lab.layout.folder, 'people.kubeconfig')}`,
      `PATH=${[bin, await installPlugin(lab), (await lab.environment()).PATH].join(delimiter)}`,
    ];
    return {
      variables,
      run: (...command) => lab.run('env', ...variables, ...command),
      try: (...command) => lab.try('env', [...variables, ...command]),
      client: (Kind) => new Kind({ endpoint, credentials: { accessKeyId, secretAccessKey, sessionToken } }),
    };
  }
  const whoIs = async (person, ...args) =>
    JSON.parse(await person.run('kubectl', 'auth', 'whoami', '-o', 'json', ...args)).status.userInfo;

  describe('a person with a role', () => {
    let viewer;

    beforeAll(async () => {
      viewer = await assume('Viewers', 'alice@example.com');
      writeFileSync(join(lab.layout.folder, 'people.kubeconfig'), readFileSync(lab.layout.kubeconfig));
      await viewer.run('muster', 'kubeconfig');
    });

    it('is who STS says to Kubernetes, in the granted groups, and keeps the contexts that were there', async () => {
      expect(await whoIs(viewer)).toMatchObject({
        username: ALICE,
        groups: ['readers', 'auditors', 'system:authenticated'],
      });
      expect(await whoIs(viewer, '--context', 'demo')).toMatchObject({ username: 'lab-operator' });
    });

    it('came through the public endpoint, and is named in the audit log', async () => {
      const server = await viewer.run('kubectl', 'config', 'view', '--minify', '-o', 'jsonpath={..server}');
      const [log] = globSync(join(lab.layout.folder, 'clusters/*/audit.log'));

      expect(server).not.toBe((await lab.status()).endpoint.toLowerCase());
      await eventually(() => {
        const events = readFileSync(log, 'utf8')
          .split('\n')
          .filter((line) => line.includes(ALICE));
        expect(JSON.parse(events[0])).toMatchObject({ user: { username: ALICE } });
      });
    });

    it('may do what those groups are bound to, and no more', async () => {
      await lab.run('kubectl', 'create', 'clusterrolebinding', 'readers', '--clusterrole=view', '--group=readers');

      // The API server authorizes from a cache.
      await eventually(async () => {
        const { stdout, stderr } = await viewer.try('kubectl', 'get', 'services,secrets', '-o', 'name');
        expect(stdout).toBe('service/kubernetes\n');
        expect(stderr).toContain(`User "${ALICE}" cannot list resource "secrets"`);
      });
    });

    it("may do anything with the manual's own grant", async () => {
      const admin = await assume('Admins', 'bob');

      expect((await admin.run('kubectl', 'auth', 'can-i', '*', '*', '--all-namespaces')).trim()).toBe('yes');
    });

    it("gets a certificate for minutes, whose fingerprint is in the function's log", async () => {
      const { status } = JSON.parse(await (await assume('Admins', 'bob')).run('muster', 'token'));
      const { subject, validTo, fingerprint256 } = new X509Certificate(status.clientCertificateData);
      const issued = (await lab.journal()).filter(({ source }) => source === 'access').map(({ text }) => text);

      expect(subject).toBe('O=kubeadm:cluster-admins\nCN=arn:aws:sts::123456789012:assumed-role/Admins/bob');
      expect(Date.parse(validTo)).toBeLessThanOrEqual(Date.now() + 15 * MINUTE);
      expect(Date.parse(status.expirationTimestamp)).toBeLessThan(Date.parse(validTo));
      expect(issued.join()).toContain(fingerprint256.replaceAll(':', '').toLowerCase());
    });

    it("is the only kind to get one: the account's administrator does not", async () => {
      expect(await lab.try('muster', ['token'])).toMatchObject({
        code: 1,
        stdout: '',
        stderr: expect.stringContaining('user/operator is not a role'),
      });
    });

    it("can invoke the operator only if granted, and never CloudFormation's function or a lane", async () => {
      const { functions } = await lab.ask('inventory');
      async function openTo(person) {
        const lambda = person.client(LambdaClient);
        const tries = functions.map((FunctionName) =>
          lambda.send(new InvokeCommand({ FunctionName, Payload: '{}' })).then(
            () => [FunctionName],
            ({ name }) => (name === 'AccessDeniedException' ? [] : [name]),
          ),
        );
        return (await Promise.all(tries)).flat().sort();
      }

      expect(await openTo(viewer)).toEqual(['muster-demo-access', 'muster-demo-viewer']);
      expect(await openTo(await assume('Admins', 'bob'))).toEqual([
        'muster-demo-access',
        'muster-demo-operator',
        'muster-demo-viewer',
      ]);
    });

    it('can stop a group as an operator, but cannot restore as a viewer', async () => {
      const admin = await assume('Admins', 'bob');
      const operate = connectOperator({ client: admin.client, withTimeout: timeoutsOn(systemClock) }, 'demo');

      await operate({ ask: 'pause', group: 'general', reason: 'a test of access' });
      expect(await operate({ ask: 'resume', group: 'general' })).toMatchObject({ wasPaused: true });
      expect((await operate({ ask: 'snapshots' })).snapshots).not.toEqual([]);
      expect(await viewer.try('muster', 'restore', 'freshest', '--yes')).toMatchObject({
        code: 6,
        stderr: expect.stringContaining('lambda:InvokeFunction'),
      });
    });

    it('reaches the API through a tunnel, and can open no other session', async () => {
      const port = String(await freePort());
      const { nodes } = await lab.status();
      const tunnel = await openTunnel(lab, viewer, port);
      try {
        await viewer.run('muster', 'kubeconfig', '--via', 'tunnel', '--port', port, '--alias', 'tunnel');
        expect(await whoIs(viewer)).toMatchObject({ username: ALICE });
      } finally {
        tunnel.process.kill();
      }
      await once(tunnel.process, 'close');

      const start = (input) => viewer.client(SSMClient).send(new StartSessionCommand(input));
      const worker = nodes.find(({ group }) => group === 'general').id;
      await expect(start({ Target: tunnel.request.Target })).rejects.toThrow(/not authorized.*RunShell/);
      await expect(start({ ...tunnel.request, Target: worker })).rejects.toThrow(/not authorized.*instance/);
      expect(await viewer.try('muster', 'shell', tunnel.request.Target)).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/not authorized.*muster-demo-shell.*shell: true/s),
      });
    });
  });

  describe('a person with a permission set', () => {
    let developer;

    /** As Identity Center would, once its administrator has added the stack's output to the permission set. */
    async function provision(Path, RoleName) {
      const { Stacks } = await (await lab.client(CloudFormation)).describeStacks({ StackName: 'muster-demo' });
      const { OutputValue } = Stacks[0].Outputs.find(({ OutputKey }) =>
        OutputKey.includes('PermissionSetDevelopersPolicy'),
      );
      const Statement = { Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { AWS: '123456789012' } };
      const iam = await lab.client(IAM);
      await iam.createRole({ Path, RoleName, AssumeRolePolicyDocument: JSON.stringify({ Statement }) });
      await iam.putRolePolicy({ RoleName, PolicyName: 'AwsSSOInlinePolicy', PolicyDocument: OutputValue });
      return assume(RoleName, 'carol');
    }

    beforeAll(async () => {
      developer = await provision(
        '/aws-reserved/sso.amazonaws.com/eu-west-1/',
        'AWSReservedSSO_Developers_0123456789abcdef',
      );
      await developer.run('muster', 'kubeconfig');
    });

    it("has each policy in its namespace alone, and sees Muster's resources", async () => {
      const can = async (line) => (await developer.try('kubectl', 'auth', 'can-i', ...line.split(' '))).stdout.trim();
      const allowed = ['list pods -n default', 'create rolebindings -n developers'];
      const denied = ['get secrets -n default', 'list pods -n kube-system', 'delete scalinggroups -A'];

      expect(await Promise.all([...allowed, ...denied].map(can))).toEqual(['yes', 'yes', 'no', 'no', 'no']);
      expect(await developer.run('kubectl', 'get', 'muster', '-o', 'name')).toContain(
        'scalinggroup.muster.internal/general',
      );
    });

    it("can open a shell on this cluster's instances, and cannot pause it", async () => {
      const Target = (await lab.status()).nodes.find(({ group }) => group === 'general').id;
      const DocumentName = 'muster-demo-shell';
      const elsewhere = new StartSessionCommand({ Target: 'i-0123456789abcdef0', DocumentName });

      expect(JSON.parse(await developer.run('muster', 'shell', Target))).toEqual({ Target, DocumentName });
      await expect(developer.client(SSMClient).send(elsewhere)).rejects.toThrow(/not authorized.*instance/);
      expect(await developer.try('muster', 'pause', '--reason', 'none')).toMatchObject({ code: 6 });
    });

    it('is told that a mistyped cluster does not exist, although Lambda denies the call', async () => {
      expect(await developer.try('muster', 'status', '--cluster', 'dmeo')).toMatchObject({ code: 5 });
      expect(await developer.run('muster', 'list')).toMatch(/^demo +3 +\d+ +general$/m);
    });
  });

  describe("the manual's recipe", () => {
    const [, application, gitOps] = blocksOf(RECIPES, 'sh');
    const newFolder = () => mkdtempSync(join(lab.layout.folder, 'recipe-'));
    const runIn = (folder, person, script) => person.run('sh', '-c', `cd '${folder}'\n${script}`);

    it('for an application deploys it through a tunnel, in a namespace that Muster created', async () => {
      const folder = newFolder();
      mkdirSync(join(folder, 'manifests'));
      const create = ['create', 'deployment', 'web', '--image=web', '--dry-run=client', '-o', 'yaml'];
      writeFileSync(join(folder, 'manifests/web.yaml'), await lab.run('kubectl', ...create));
      const script = application.replaceAll('16443', await freePort());

      expect(await runIn(folder, await assume('WebPipeline', 'build-7'), script)).toContain('successfully rolled out');
      await lab.run('kubectl', 'delete', 'deployment/web', '--namespace', 'web');
    });

    it('for a GitOps controller gives it a Secret with which its role signs in', async () => {
      const folder = newFolder();
      await runIn(folder, await assume('Viewers', 'alice'), gitOps);
      const { server, config } = parse(readFileSync(join(folder, 'demo-cluster.yaml'), 'utf8')).stringData;
      const { tlsClientConfig, execProviderConfig } = JSON.parse(config);
      const cluster = {
        server,
        'tls-server-name': tlsClientConfig.serverName,
        'certificate-authority-data': tlsClientConfig.caData,
        'proxy-url': (await lab.ask('connection')).endpoint,
      };
      const kubeconfig = {
        clusters: [{ name: 'demo', cluster }],
        users: [{ name: 'demo', user: { exec: { ...execProviderConfig, interactiveMode: 'Never' } } }],
      };
      writeFileSync(join(folder, 'argo'), JSON.stringify(kubeconfig));
      const question = "kubectl --kubeconfig argo --cluster demo --user demo auth can-i '*' '*' --all-namespaces";

      expect(await runIn(folder, await assume('ArgoCd', 'controller'), question)).toBe('yes\n');
    });
  });
}

/** The real `aws` command starts a session, and hands it to a stand-in for the plugin. Returns the stand-in's folder. */
async function installPlugin(lab) {
  const folder = join(lab.layout.folder, 'plugin');
  if (!mkdirSync(folder, { recursive: true })) return folder;
  const api = new URL((await lab.status()).endpoint).host;
  const plugin = `#!/bin/sh\nexec '${process.execPath}' '${join(import.meta.dirname, 'plugin.ts')}' ${api} "$@"\n`;
  writeFileSync(join(folder, 'session-manager-plugin'), plugin, { mode: 0o755 });
  return folder;
}

async function openTunnel(lab, person, port) {
  const child = spawn('env', [...person.variables, 'muster', 'tunnel', '--port', port], {
    env: await lab.environment(),
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  for await (const line of createInterface({ input: child.stdout })) {
    if (line.startsWith('{')) return { process: child, request: JSON.parse(line) };
  }
  throw new Error('the tunnel ended before it was open');
}
