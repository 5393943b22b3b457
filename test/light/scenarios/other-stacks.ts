/** The add-ons of another app, through `cdk`. */
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { deleteStack } from '../../e2e/support/stacks.ts';
import { aDefinition, aWidget, core } from '../../unit/addons/cluster.ts';
import { folderWith } from '../../unit/addons/folders.ts';

export function otherStacks(lab) {
  const folder = folderWith({
    'chart/Chart.yaml': { apiVersion: 'v2', name: 'gadgets', version: '1.0.0' },
    'chart/crds/widgets.yaml': aDefinition('team.example'),
    'chart/templates/settings.yaml': core('ConfigMap', 'gadgets', { data: { stack: '{{ .Values.stack }}' } }),
    'Team/widget.json': aWidget('team.example'),
    'Rival/other.json': core('ConfigMap', 'rival'),
  });
  async function deploy(stack) {
    const context = [`stack=${stack}`, 'cluster=demo', `folder=${folder}`].map((each) => `--context=${each}`);
    const options = ['--app=bin/run test/apps/team.mjs', '--build', '', '--output', join(folder, `${stack}.out`)];
    return lab.try('cdk', ['deploy', ...options, ...context]);
  }
  const names = async () =>
    (
      await lab.run(
        'kubectl',
        'get',
        'configmap/gadgets',
        'widgets.team.example/one',
        '--ignore-not-found',
        '-o',
        'name',
      )
    ).trim();

  describe("another app's stack", () => {
    it('has its chart and files in the cluster as soon as it is created', async () => {
      expect(await deploy('Team')).toMatchObject({ code: 0 });

      expect(await names()).toBe('configmap/gadgets\nwidget.team.example/one');
    });

    it('keeps a second stack from declaring its release, and loses nothing as that rolls back', async () => {
      const { code, stdout, stderr } = await deploy('Rival');

      expect(code).toBe(1);
      expect(stdout + stderr).toContain(
        'has release default/gadgets, which the add-on team-gadgets of the stack Team has already',
      );
      expect((await lab.get('configmap/gadgets')).data).toEqual({ stack: 'Team' });
    });

    it('takes its add-ons with it, and no others', async () => {
      await Promise.all(['Team', 'Rival'].map((stack) => deleteStack(lab, stack)));

      expect(await names()).toBe('');
      expect((await lab.run('helm', 'list', '--all-namespaces', '--short')).trim()).toBe('cilium');
      await lab.settled();
    });
  });
}
