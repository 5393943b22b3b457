import { expect, it } from 'vitest';
import { kubeconfigOf } from '../../../lab/daemon/kubeconfig.ts';
import { SPEC_RESOURCE } from '../../../shared/api/custom-resources.ts';
import { generateAuthorities } from '../../../shared/pki/authorities.ts';

function aStack(name, status) {
  const properties = { ServiceToken: name, Settings: JSON.stringify({ name }), ApiHost: `${name}.test` };
  return { status, live: new Map([['Spec', { definition: { Type: SPEC_RESOURCE }, properties }]]) };
}

it("the lab's kubeconfig leaves out the stacks that are going, whose secrets may be gone", async () => {
  const SecretString = JSON.stringify(await generateAuthorities(Date.now()));
  const stacks = [
    aStack('sound', 'CREATE_COMPLETE'),
    aStack('undone', 'ROLLBACK_IN_PROGRESS'),
    aStack('deleted', 'DELETE_IN_PROGRESS'),
  ];
  const account = {
    stacks: { all: () => stacks },
    functions: { find: (name) => ({ environment: { MUSTER_AUTHORITIES_SECRET: name } }) },
    moto: {
      async call(_service, _action, { SecretId }) {
        if (SecretId !== 'sound') throw new Error('ResourceNotFoundException');
        return { SecretString };
      },
    },
  };

  expect(JSON.parse(await kubeconfigOf(account, 'http://127.0.0.1:1')).contexts).toMatchObject([{ name: 'sound' }]);
});
