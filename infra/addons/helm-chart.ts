import { resolve } from 'node:path';
import { Stage } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { helmChart } from '../../shared/spec/schema/addons.ts';
import { unlessLookingUp } from '../cdk/lookups.ts';
import { extractTokens } from '../cdk/tokens.ts';
import type { ClusterReference, HelmChartOptions } from '../props.ts';
import { chartContent } from './contents.ts';
import { AddonDeclarations } from './declarations.ts';
import { validateAddon, validName } from './validate.ts';

export interface HelmChartProps extends HelmChartOptions {
  readonly cluster: ClusterReference;
}

/** A Helm release, in the stack of its scope. */
export class HelmChart extends Construct {
  /** As `muster status` and `dependsOn` name it. */
  readonly addonName: string;

  constructor(scope: Construct, id: string, { cluster, chartAsset, ...given }: HelmChartProps) {
    super(scope, id);
    const addons = AddonDeclarations.of(cluster);
    this.addonName = addons.nameOf(this);
    const staged = chartAsset && resolve(Stage.of(chartAsset)?.outdir ?? '', chartAsset.assetPath);
    const options = { chartPath: staged, ...given };
    unlessLookingUp(this, options, () => {
      validateAddon(id, helmChart, options);
      const content = extractTokens(chartContent(options.release ?? validName(id), options));
      addons.declare(this, { ...options, content, isFromFiles: !!options.chartPath });
    });
  }
}
