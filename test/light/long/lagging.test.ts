import { describe, expect, it } from 'vitest';
import { useLab } from '../../e2e/support/lab.ts';
import { targetGroups } from '../scenarios/target-groups.ts';

const SETTINGS = { controlPlane: { size: 1 }, nodeAccess: { cidrs: ['10.0.0.0/8'] } };
const lab = useLab('light-test-lagging');

it('creates a cluster while IAM and Secrets Manager show each change eight seconds late', async (context) => {
  await lab.tryLab('down', '--force');
  await lab.lab('up', '--light', '--empty');
  lab.showJournalOnFailure(context);
  await lab.run('cdk', 'bootstrap');
  await lab.ask('addFault', { kind: 'lagging-reads', delay: 8000 });

  await lab.lab('deploy', '--config', lab.config(SETTINGS));

  expect((await lab.settled()).nodes.map(({ node }) => node)).toEqual(['Ready', 'Ready', 'Ready']);
});

describe("a group's target groups", () => targetGroups(lab, SETTINGS));
