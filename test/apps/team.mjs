/** A team's app, which knows the cluster only by its name. The context `folder` names where its vendor's files are. */
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { HelmChart, KubeadmCluster, KubernetesManifest } from 'cdk-muster';

const app = new App();
const [name, clusterName, folder] = ['stack', 'cluster', 'folder'].map((key) => app.node.getContext(key));

const stack = new Stack(app, name);
const cluster = KubeadmCluster.fromClusterAttributes(stack, 'Cluster', { clusterName });
const chart = new HelmChart(stack, 'Gadgets', { cluster, chartPath: join(folder, 'chart'), values: { stack: name } });
new KubernetesManifest(stack, 'Vendor', { cluster, manifestFile: join(folder, name) }).node.addDependency(chart);
app.synth();
