import { expect, it } from 'vitest';
import { addonRequests } from '../../../shared/store/table/addons.ts';
import { anOperator } from './an-operator.ts';

it('records that an add-on is to be applied again, and refuses a name that the cluster lacks', async () => {
  const operator = await anOperator();

  expect(await operator.ask({ ask: 'reapply', addon: 'calico' })).toEqual({
    refused: 'demo has no add-on "calico": it has cilium',
  });
  expect(await operator.ask({ ask: 'reapply', addon: 'cilium' })).toMatchObject({ addon: 'cilium' });

  expect(await addonRequests.list(operator.table)).toMatchObject([{ name: 'cilium', at: operator.now }]);
  expect(operator.woken).toEqual(['addons']);
});
