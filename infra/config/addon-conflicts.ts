/** Runs the construct's own checks on the file's add-ons, while their lines are still known. */
import { type AddonsSettings, addonNameOf } from '../../shared/spec/schema/addons.ts';
import type { ResolvedSettings } from '../../shared/spec/spec.ts';
import type { Problem } from '../../shared/spec/validation/problems.ts';
import { contentOf } from '../addons/contents.ts';
import { AddonRegistry, secretProblem } from '../addons/registry.ts';

export function addonConflicts({ network, defaultAddons }: ResolvedSettings, addons: AddonsSettings = {}): Problem[] {
  const ledger = new AddonRegistry(network);
  const problems: Problem[] = [];
  const complain = (path: Problem['path'], message: string | undefined): void => {
    if (message) problems.push({ path, message });
  };
  for (const [key, chart] of Object.entries(defaultAddons)) {
    complain(['defaultAddons', key], ledger.admit(chart.release, { chart }) ?? secretProblem(chart));
  }
  const ids = new Map<string, string>();
  for (const [id, addon] of Object.entries(addons)) {
    const name = addonNameOf(id);
    const content = contentOf(name, addon);
    const twin = ids.get(name);
    const clash = twin && `has the same name as ${twin}, since repeated hyphens count as one; rename one`;
    complain(['addons', id], clash ?? ledger.admit(name, content) ?? secretProblem(content));
    ids.set(name, id);
  }
  return problems;
}
