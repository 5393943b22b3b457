import { join } from 'node:path';
import { CfnOutput, RemovalPolicy, Stack, Validations } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as route53 from 'aws-cdk-lib/aws-route53';
import * as s3 from 'aws-cdk-lib/aws-s3';
import { HelmChart, KubeadmCluster } from 'cdk-muster';
import type { Construct } from 'constructs';

interface PlatformProps {
  readonly kubernetesVersion: string;
  readonly image: string;
}

export class PlatformStack extends Stack {
  readonly cluster: KubeadmCluster;
  readonly operator: HelmChart;

  constructor(scope: Construct, id: string, { kubernetesVersion, image }: PlatformProps) {
    super(scope, id);
    const zone = { hostedZoneId: 'Z0123456789ABCDEFGHIJ', zoneName: 'example.com' };
    const cluster = new KubeadmCluster(this, 'Cluster', {
      clusterName: 'from-eks',
      kubernetesVersion,
      // One is enough for a trial. The default, three, outlives the loss of a zone.
      controlPlane: { size: 1 },
      apiName: 'k8s.example.com',
      apiZone: route53.HostedZone.fromHostedZoneAttributes(this, 'Zone', zone),
    });
    this.cluster = cluster;

    const models = new s3.Bucket(this, 'Models', { enforceSSL: true, removalPolicy: RemovalPolicy.DESTROY });
    const monitoring = new ec2.SecurityGroup(this, 'Monitoring', { vpc: cluster.vpc });
    // This was addNodegroupCapacity, with a launch template for the disks, the security group and the user data.
    const data = cluster.addNodeGroup('data', {
      minSize: 2,
      maxSize: 10,
      instanceTypes: [new ec2.InstanceType('m7i.large'), new ec2.InstanceType('m6i.large')],
      capacityType: 'spot',
      onDemandBase: 1,
      nodeRole: new iam.Role(this, 'DataNodes', { assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') }),
      securityGroups: [new ec2.SecurityGroup(this, 'DatabaseClients', { vpc: cluster.vpc })],
      tags: { team: 'data' },
      diskThroughput: 250,
      volumes: [{ mountPath: '/data', size: 100, iops: 6000 }],
      commands: { beforeJoin: [`echo ${models.bucketName} >/data/bucket`] },
    });
    data.connections.allowFrom(monitoring, ec2.Port.tcp(9100));
    models.grantRead(data);
    Validations.of(models).acknowledge({ id: 'AwsSolutions-S1', reason: 'Only the nodes read it.' });
    Validations.of(data.role).acknowledge({ id: 'AwsSolutions-IAM5', reason: 'The nodes may read every model.' });

    // This was mastersRole, and an access entry.
    cluster.grantAccess(
      { permissionSet: 'Admins' },
      { groups: ['kubeadm:cluster-admins'], operator: true, shell: true },
    );
    const developers = new iam.Role(this, 'ShopDevelopers', { assumedBy: new iam.AccountRootPrincipal() });
    cluster.grantAccess(developers, { accessPolicies: [{ policy: 'view' }, { policy: 'edit', namespaces: ['shop'] }] });

    const chartPath = join(import.meta.dirname, 'charts/cache-operator');
    this.operator = new HelmChart(this, 'cache-operator', {
      cluster,
      chartPath,
      namespace: 'operators',
      values: { image },
    });

    new CfnOutput(this, 'DevelopersRole', { value: developers.roleArn });
    // For another app's fromClusterAttributes, and for a kubeconfig that a tool writes itself.
    new CfnOutput(this, 'OidcProvider', { value: cluster.openIdConnectProvider.openIdConnectProviderArn });
    new CfnOutput(this, 'CertificateAuthority', { value: cluster.clusterCertificateAuthorityData });
  }
}
