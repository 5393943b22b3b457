import { spawn } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { globSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { SSMClient, StartSessionCommand } from '@aws-sdk/client-ssm';
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import { beforeAll, describe, expect, it } from 'vitest';
import { connectOperator } from '../../../shared/api/operator-client.ts';
import { timeoutsOn } from '../../../shared/clients/timeout.ts';
import { MINUTE, systemClock } from '../../../shared/core/clock.ts';
import { eventually } from '../../e2e/support/lab.ts';
import { freePort } from '../../ports.ts';

const roleArn = (name) => `arn:aws:iam::123456789012:role/${name}`;
const ALICE = 'arn:aws:sts::123456789012:assumed-role/Viewers/alice@example.com';

/** What the lab's cluster must have in its settings. */
export const ACCESS = {
  endpointAccess: { publicCidrs: ['203.0.113.0/24'] },
  timers: { apiDrain: '5s' },
  access: [
    { role: roleArn('people/Viewers'), groups: ['readers', 'auditors'] },
    { role: roleArn('Admins'), groups: ['kubeadm:cluster-admins'], operator: true },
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
        code: 1,
        stderr: expect.stringContaining('lambda:InvokeFunction'),
      });
    });

    it('reaches the API through a tunnel, and can open no other session', async () => {
      const port = String(await freePort());
      const { nodes, endpoint } = await lab.status();
      const tunnel = await openTunnel(lab, viewer, port, new URL(endpoint).host);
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
    });
  });
}

/** The real `aws` command starts the session, and hands it to a stand-in for the plugin. */
async function openTunnel(lab, person, port, api) {
  const folder = join(lab.layout.folder, 'plugin');
  const plugin = `#!/bin/sh\nexec '${process.execPath}' '${join(import.meta.dirname, 'plugin.ts')}' ${api} "$@"\n`;
  mkdirSync(folder);
  writeFileSync(join(folder, 'session-manager-plugin'), plugin, { mode: 0o755 });
  const environment = await lab.environment();
  const child = spawn('env', [...person.variables, 'muster', 'tunnel', '--port', port], {
    env: { ...environment, PATH: folder + delimiter + environment.PATH },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  for await (const line of createInterface({ input: child.stdout })) {
    if (line.startsWith('{')) return { process: child, request: JSON.parse(line) };
  }
  throw new Error('the tunnel ended before it was open');
}
