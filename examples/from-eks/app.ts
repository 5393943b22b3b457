/**
 * An `aws-eks` app after its move: the platform team's stack, and the stack of a team that runs a shop on it.
 * In a checkout: `npx cdk deploy --all --app "bin/run examples/from-eks/app.ts"`. Put in a zone of your own first.
 */
import { App } from 'aws-cdk-lib';
import { PlatformStack } from './platform.ts';
import { ShopStack } from './shop.ts';

export const app = new App();

const kubernetesVersion: string = app.node.tryGetContext('kubernetesVersion') ?? '1.36.4';
// Its containers only sleep, in place of a real operator and a real shop.
const image: string = app.node.tryGetContext('image') ?? 'public.ecr.aws/docker/library/busybox:1.37';

const { cluster, operator } = new PlatformStack(app, 'Platform', { kubernetesVersion, image });
new ShopStack(app, 'Shop', { cluster, operator, image });
