import { expect, it } from 'vitest';
import { useLab } from '../../e2e/support/lab.ts';

const lab = useLab('light-test-lagging');

it('creates a cluster while IAM and Secrets Manager show each change eight seconds late', async (context) => {
  await lab.tryLab('down', '--force');
  await lab.lab('up', '--light', '--empty');
  lab.showJournalOnFailure(context);
  await lab.run('cdk', 'bootstrap');
  await lab.ask('addFault', { kind: 'lagging-reads', delay: 8000 });

  await lab.lab('deploy', '--config', lab.config({ controlPlane: { size: 1 } }));

  expect((await lab.settled()).nodes.map(({ node }) => node)).toEqual(['Ready', 'Ready', 'Ready']);
});
