/** What deploys and faults do to one cluster, in order: the scenarios share its lab. */
import { describe, expect, it } from 'vitest';
import { deploys } from '../scenarios/deploys.ts';
import { loadedImages } from '../scenarios/images.ts';
import { joins } from '../scenarios/nodes/joins.ts';
import { repairs } from '../scenarios/nodes/repairs.ts';
import { rollouts } from '../scenarios/nodes/rollouts.ts';
import { secretLeaks } from '../scenarios/secret-leaks.ts';
import { useDefaultCluster } from '../support/default-cluster.ts';

const { lab, tokens } = useDefaultCluster('test-deploys');
const images = loadedImages(lab);

// One of them prints its token, which the last scenario looks for.
describe.concurrent('a join', () => joins(lab));
describe('a deploy', () => deploys(lab));
describe('a rollout', () => rollouts(lab));
describe('loaded images', images.first);
describe('interruptions and repair', () => repairs(lab));
describe('images that were loaded earlier', images.later);
describe('secrets', () => secretLeaks(lab, tokens));

describe('at the end', () => {
  it('no function was ever denied a call', async () => {
    expect((await lab.journal()).filter(({ source }) => source === 'iam')).toEqual([]);
  });
});
