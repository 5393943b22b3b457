import { expect, it } from 'vitest';

export function contracts(lab) {
  it('pass the contract tests of the in-memory Kubernetes and etcd', async () => {
    const { etcd, nodes } = await lab.settled();
    const pid = await lab.ask('pidOf', { instanceId: etcd[0].name });
    const subject = {
      pki: `/proc/${pid}/root/etc/kubernetes/pki`,
      addresses: etcd.map(({ address }) => address),
      node: nodes.find(({ group }) => group === 'general').id,
    };
    const vitest = [
      process.execPath,
      'node_modules/vitest/vitest.mjs',
      'run',
      '--config',
      'test/e2e/inside/vitest.config.ts',
    ];
    // The lane would remove the nameless learner that the etcd contract adds, if it could see the cluster.
    await lab.lab('fault', 'throttle', '--action', 'DescribeAutoScalingGroups');

    // Only a control-plane node's network reaches etcd.
    const { code, stdout, stderr } = await lab.try('nsenter', [
      `--net=/proc/${pid}/ns/net`,
      'env',
      `SUBJECT=${JSON.stringify(subject)}`,
      ...vitest,
    ]);

    expect(code, stdout + stderr).toBe(0);
    expect(stdout).toMatch(/Tests .*\d+ passed/);
  });
}
