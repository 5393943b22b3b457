import { join } from 'node:path';
import { Stack } from 'aws-cdk-lib';
import * as sqs from 'aws-cdk-lib/aws-sqs';
import { HelmChart, type IKubeadmCluster, KubernetesManifest, ServiceAccount } from 'cdk-muster';
import type { Construct, IDependable } from 'constructs';

interface ShopProps {
  readonly cluster: IKubeadmCluster;
  readonly operator: IDependable;
  readonly image: string;
}

/** Deleting this stack removes the shop, and leaves the cluster and the operator. */
export class ShopStack extends Stack {
  constructor(scope: Construct, id: string, { cluster, operator, image }: ShopProps) {
    super(scope, id);
    const deadLetterQueue = { queue: new sqs.Queue(this, 'Failed', { enforceSSL: true }), maxReceiveCount: 3 };
    const orders = new sqs.Queue(this, 'Orders', { enforceSSL: true, deadLetterQueue });
    const account = new ServiceAccount(this, 'Checkout', { cluster, namespace: 'shop' });
    orders.grantSendMessages(account);

    const caches = new KubernetesManifest(this, 'Caches', {
      cluster,
      manifestFile: join(import.meta.dirname, 'manifests'),
    });
    caches.node.addDependency(operator, account);

    // The chart knows nothing of AWS. Its pods get the role because they name the account.
    const web = new HelmChart(this, 'Web', {
      cluster,
      chartPath: join(import.meta.dirname, 'charts/web'),
      namespace: 'shop',
      values: { image, serviceAccount: account.serviceAccountName, env: { ORDERS_URL: orders.queueUrl } },
    });
    web.node.addDependency(account, caches);
  }
}
