import { Construct } from 'constructs';
import { z } from 'zod';
import { manifest, manifestFileKeys } from '../../shared/spec/schema/addons.ts';
import { unlessLookingUp } from '../cdk/lookups.ts';
import { extractTokens } from '../cdk/tokens.ts';
import type { ClusterReference, ManifestOptions } from '../props.ts';
import { manifestContent } from './contents.ts';
import { AddonDeclarations } from './declarations.ts';
import { readManifests } from './files/manifests.ts';
import { validateAddon } from './validate.ts';

export interface KubernetesManifestProps extends ManifestOptions {
  readonly cluster: ClusterReference;
}

const schema = z.strictObject({ manifest: manifest.optional(), ...manifestFileKeys });

/** Kubernetes objects for server-side apply, in the stack of its scope. */
export class KubernetesManifest extends Construct {
  /** As `muster status` and `dependsOn` name it. */
  readonly addonName: string;

  constructor(scope: Construct, id: string, { cluster, ...options }: KubernetesManifestProps) {
    super(scope, id);
    const addons = AddonDeclarations.of(cluster);
    this.addonName = addons.nameOf(this);
    const { manifest: objects, manifestFile } = options;
    if (!objects === !manifestFile) throw new Error(`${id} needs exactly one of manifest and manifestFile`);
    unlessLookingUp(this, options, () => {
      validateAddon(id, schema, options);
      // A file holds text, also where that looks like a token. Objects are copied, so that a caller may use them again.
      const content = manifestFile
        ? { rest: { objects: readManifests(manifestFile) }, blanks: [] }
        : extractTokens(manifestContent(objects ?? []));
      addons.declare(this, { ...options, content, isFromFiles: !!manifestFile });
    });
  }
}
