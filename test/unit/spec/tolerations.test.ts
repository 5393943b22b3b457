import { describe, expect, it } from 'vitest';
import { coreDnsObjects } from '../../../functions/control-plane/upgrade/cluster-objects.ts';
import { aSpec } from '../a-spec.ts';

const DEDICATED = { key: 'dedicated', effect: 'NoExecute' };

function tolerationsWith(taints) {
  const spec = aSpec({ controlPlane: { taints } });
  const [coreDns] = coreDnsObjects(spec, spec).patches;
  return [coreDns.spec.template.spec.tolerations, spec.network.values.operator.tolerations];
}

describe("CoreDNS and Cilium's operator", () => {
  it("tolerate a control plane's own taints, beside what they did before", () => {
    const [coreDns, operator] = tolerationsWith([{ ...DEDICATED, value: 'system' }]);
    const shared = [{ key: 'node-role.kubernetes.io/control-plane' }, { ...DEDICATED, operator: 'Exists' }];

    expect(coreDns).toMatchObject([{ key: 'CriticalAddonsOnly' }, ...shared]);
    expect(operator).toMatchObject([{ key: 'node.kubernetes.io/not-ready' }, ...shared]);
  });

  it.each([[undefined], [[]]])('keep their own tolerations where the taints are %j', (taints) => {
    expect(tolerationsWith(taints)).toEqual([undefined, undefined]);
  });
});
