/** Muster's admission policies on a real API server. */
import * as k8s from '@kubernetes/client-node';
import { beforeAll, describe, expect, it } from 'vitest';
import { eventually } from '../../e2e/support/lab.ts';

const ROLE = 'arn:aws:iam::123456789012:role/uploader';
const FOLDER = '/var/run/secrets/eks.amazonaws.com/serviceaccount';
const MOUNT = { name: 'aws-iam-token', mountPath: FOLDER, readOnly: true };
const ENV = {
  AWS_STS_REGIONAL_ENDPOINTS: 'regional',
  AWS_DEFAULT_REGION: 'us-east-1',
  AWS_REGION: 'us-east-1',
  AWS_ROLE_ARN: ROLE,
  AWS_WEB_IDENTITY_TOKEN_FILE: `${FOLDER}/token`,
};
const TOKEN = { audience: 'sts.amazonaws.com', expirationSeconds: 86400, path: 'token' };
const REFUSED = "has not seen the pod's service account yet";
const OWN = 'muster-pod-roles';
const KINDS = ['validating', 'mutating'].flatMap((each) => [`${each}admissionpolicy`, `${each}admissionpolicybinding`]);

const eks = (values) =>
  Object.fromEntries(Object.entries(values).map(([key, each]) => [`eks.amazonaws.com/${key}`, each]));
const container = (name, env = {}, rest = {}) => ({
  name,
  image: 'none',
  env: Object.entries(env).map(([variable, value]) => ({ name: variable, value })),
  ...rest,
});
const aPod = (serviceAccountName, spec = {}, metadata = {}) => ({
  metadata: { name: 'probe', ...metadata },
  spec: { serviceAccountName, automountServiceAccountToken: false, containers: [container('main')], ...spec },
});
const envOf = ({ env = [] }) => Object.fromEntries(env.map(({ name, value }) => [name, value]));
const tokensOf = ({ spec }) => (spec.volumes ?? []).map(({ projected }) => projected?.sources[0].serviceAccountToken);

export function podRoleScenarios(lab) {
  const namespace = 'roles';
  let core: k8s.CoreV1Api;
  const dryRun = (body, where = namespace) => core.createNamespacedPod({ namespace: where, body, dryRun: 'All' });
  const createAccount = (name, annotations = eks({ 'role-arn': ROLE }), where = namespace) =>
    core.createNamespacedServiceAccount({ namespace: where, body: { metadata: { name, annotations } } });

  /** Returns its name once the policy has seen it. */
  async function anAccount(annotations = {}) {
    const name = crypto.randomUUID();
    await createAccount(name, eks({ 'role-arn': ROLE, ...annotations }));
    await eventually(() => dryRun(aPod(name)));
    return name;
  }

  describe("a pod's role", () => {
    let account: string;

    beforeAll(async () => {
      const config = new k8s.KubeConfig();
      config.loadFromFile((await lab.environment()).KUBECONFIG);
      core = config.makeApiClient(k8s.CoreV1Api);
      await core.createNamespace({ body: { metadata: { name: namespace } } });
      account = await anAccount();
      return () => core.deleteNamespace({ name: namespace });
    });

    it('comes from its account alone, for every container, after what each has of its own', async () => {
      const own = { name: 'scratch', mountPath: '/scratch' };
      const fromField = { name: 'NODE', valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath: 'spec.nodeName' } } };
      const initContainers = [container('setup'), container('sidecar', {}, { restartPolicy: 'Always' })];
      const containers = [container('main'), container('other', {}, { env: [fromField], volumeMounts: [own] })];
      const scratch = { name: 'scratch', emptyDir: { sizeLimit: '1Gi' } };

      const pod = await dryRun(aPod(account, { initContainers, containers, volumes: [scratch] }));

      const all = [...pod.spec.initContainers, ...pod.spec.containers];
      expect(all.map(envOf)).toEqual([ENV, ENV, ENV, ENV]);
      expect(all.map(({ volumeMounts }) => volumeMounts)).toEqual([[MOUNT], [MOUNT], [MOUNT], [own, MOUNT]]);
      expect([all[3].env[0], pod.spec.volumes[0]]).toEqual([fromField, scratch]);
      expect(tokensOf(pod)).toEqual([undefined, TOKEN]);
      expect((await dryRun(pod)).spec).toEqual(pod.spec);
    });

    it.each([
      [{ audience: 'a"b $(c)' }, {}, { audience: 'a"b $(c)' }],
      [{ 'token-expiration': '3600' }, {}, { expirationSeconds: 3600 }],
      [{ 'token-expiration': '3600' }, { 'token-expiration': '999999999' }, { expirationSeconds: 999999999 }],
      [{ 'token-expiration': '3600' }, { 'token-expiration': '1h' }, { expirationSeconds: 3600 }],
      [{ 'token-expiration': '-5' }, {}, { expirationSeconds: 600 }],
      [{ 'token-expiration': '9'.repeat(30) }, {}, {}],
    ])(
      'has the token that the annotations %j of the account and %j of the pod ask for',
      async (ofAccount, ofPod, token) => {
        const pod = await dryRun(aPod(await anAccount(ofAccount), {}, { annotations: eks(ofPod) }));

        expect(tokensOf(pod)).toEqual([{ ...TOKEN, ...token }]);
      },
    );

    it('leaves out the regional endpoint, containers or a whole pod on request', async () => {
      const spec = { initContainers: [container('a')], containers: [container('b'), container('ab')] };
      const annotations = eks({ 'skip-containers': 'a, b' });
      const some = await dryRun(aPod(await anAccount({ 'sts-regional-endpoints': 'False' }), spec, { annotations }));
      const none = await dryRun(aPod(account, {}, { labels: eks({ 'skip-pod-identity-webhook': '' }) }));

      const all = [...some.spec.initContainers, ...some.spec.containers, ...none.spec.containers];
      expect(all.map(envOf)).toEqual([{}, {}, { ...ENV, AWS_STS_REGIONAL_ENDPOINTS: undefined }, {}]);
      expect(all.map(({ volumeMounts }) => volumeMounts)).toEqual([undefined, undefined, [MOUNT], undefined]);
      expect(tokensOf(none)).toEqual([]);
    });

    it('yields to the variables and mounts that a container has', async () => {
      const containers = [
        container('region', { AWS_REGION: 'eu-west-1' }),
        container('role', { AWS_ROLE_ARN: 'theirs' }),
        container('path', {}, { volumeMounts: [{ name: 'theirs', mountPath: FOLDER }] }),
      ];

      const { spec } = await dryRun(aPod(account, { containers, volumes: [{ name: 'theirs', emptyDir: {} }] }));

      expect(spec.containers.map(envOf)).toEqual([
        { ...ENV, AWS_REGION: 'eu-west-1', AWS_DEFAULT_REGION: undefined },
        { ...ENV, AWS_ROLE_ARN: 'theirs', AWS_WEB_IDENTITY_TOKEN_FILE: undefined },
        ENV,
      ]);
      expect(spec.containers[2].volumeMounts).toEqual(containers[2].volumeMounts);
    });

    it('is not added to a pod that is wired by hand, or whose account has none', async () => {
      const volumeMounts = [{ name: 'aws-token', mountPath: '/var/run/secrets/aws' }];
      const containers = [container('main', {}, { envFrom: [{ configMapRef: { name: 'web-aws' } }], volumeMounts })];
      const token = { ...TOKEN, expirationSeconds: 3600 };
      const volumes = [{ name: 'aws-token', projected: { sources: [{ serviceAccountToken: token }] } }];

      const wired = await dryRun(aPod(account, { containers, volumes }));
      const plain = await eventually(() => dryRun(aPod(undefined)));

      expect([wired, plain].map((pod) => [envOf(pod.spec.containers[0]), tokensOf(pod)])).toEqual([
        [{}, [token]],
        [{}, []],
      ]);
    });

    it('is never missing from a pod that is created in the same instant as its account', async () => {
      const tally = { admitted: 0, withoutRole: 0, refused: 0 };
      async function race() {
        const name = crypto.randomUUID();
        let isCreated = false;
        const creating = createAccount(name).then(() => {
          isCreated = true;
        });
        for (let isLast = false; !isLast; ) {
          isLast = isCreated;
          try {
            const { spec } = await dryRun(aPod(name));
            tally[envOf(spec.containers[0]).AWS_ROLE_ARN === ROLE ? 'admitted' : 'withoutRole']++;
            break;
          } catch (error) {
            if (String(error).includes(REFUSED)) tally.refused++;
            else expect(String(error)).toContain('error looking up service account');
          }
        }
        await creating;
        await core.deleteNamespacedServiceAccount({ namespace, name });
      }

      // Until some pods have reached the policy before their accounts did, as about one in a hundred does.
      while (tally.refused + tally.withoutRole < 3 && tally.admitted < 1000)
        await Promise.all(Array.from({ length: 20 }, race));

      expect(tally.withoutRole, JSON.stringify(tally)).toBe(0);
    });

    it('keeps no system pod from starting while it is broken, and is put back after any edit', async () => {
      const specs = async () => (await lab.get(KINDS.join())).items.map(({ spec }) => spec);
      const edit = (object, spec) =>
        lab.run('kubectl', 'patch', object, '--type=merge', '-p', JSON.stringify({ spec }));
      const nowhere = { matchLabels: { no: 'where' } };
      const before = await specs();
      await createAccount('with-role', undefined, 'kube-system');

      // Without this binding no account is found. The lane may put it back at any time.
      await eventually(async () => {
        await lab.run('kubectl', 'delete', '--ignore-not-found', `mutatingadmissionpolicybinding/${OWN}`);
        const isRefused = () => expect(dryRun(aPod(account))).rejects.toThrow(REFUSED);
        await isRefused();
        await expect(dryRun(aPod('with-role'), 'kube-system')).rejects.toThrow(REFUSED);
        await dryRun(aPod('with-role', { priorityClassName: 'system-cluster-critical' }), 'kube-system');
        await dryRun(aPod(account, { priorityClassName: 'system-node-critical' }));
        const annotations = { 'kubernetes.io/config.mirror': 'a' };
        await dryRun(aPod(undefined, { nodeName: 'somewhere' }, { annotations }));
        await isRefused();
      });
      await edit(`validatingadmissionpolicybinding/${OWN}`, { matchResources: { objectSelector: nowhere } });
      await edit(`validatingadmissionpolicy/${OWN}`, { matchConstraints: { namespaceSelector: nowhere } });
      await lab.run('kubectl', 'delete', `mutatingadmissionpolicy/${OWN}`);
      await lab.run('muster', 'roll', 'control-plane', '--retry');

      await eventually(async () => expect(await specs()).toEqual(before));
      await eventually(async () => {
        const pods = [
          await dryRun(aPod(await anAccount())),
          await dryRun(aPod('with-role', { priorityClassName: 'system-cluster-critical' }), 'kube-system'),
        ];
        expect(pods.map(({ spec }) => envOf(spec.containers[0]))).toEqual([ENV, ENV]);
      });
      await lab.settled();
    });
  });
}
