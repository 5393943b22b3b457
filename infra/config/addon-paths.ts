import { dirname, isAbsolute, join } from 'node:path';
import { isMapping } from '../../shared/core/documents.ts';
import { localPath } from '../../shared/spec/schema/addons.ts';

/** A path in the file is relative to the file, wherever `cdk` runs. `data` has not been validated yet. */
export function resolveAddonPaths(data: unknown, file: string): void {
  const addons = isMapping(data) && isMapping(data.addons) ? Object.values(data.addons).filter(isMapping) : [];
  for (const addon of addons) {
    for (const [holder, key] of [
      [addon, 'manifestFile'],
      [addon.helmChart, 'chartPath'],
    ] as const) {
      const { data: path } = localPath.safeParse(isMapping(holder) && holder[key]);
      if (path && !isAbsolute(path)) Reflect.set(holder as object, key, join(dirname(file), path));
    }
  }
}
