import { compilePolicy, type Policy } from './policies.ts';

const LOGGING = ['logs:CreateLogGroup', 'logs:CreateLogStream', 'logs:PutLogEvents'];
const PULLING = ['ecr:GetAuthorizationToken', 'ecr:BatchGetImage', 'ecr:GetDownloadUrlForLayer'];

/** Of each policy, the actions that anything in the lab asks about. All are granted on every resource. */
const ACTIONS = new Map<string, readonly string[]>([
  ['AdministratorAccess', ['*']],
  ['ReadOnlyAccess', ['*:Describe*', '*:List*', 'ssm:Get*', 's3:Get*', 'cloudformation:Get*']],
  ['AWSCloudFormationReadOnlyAccess', ['Describe*', 'Get*', 'List*'].map((verb) => `cloudformation:${verb}`)],
  ['service-role/AWSLambdaBasicExecutionRole', LOGGING],
  [
    'service-role/AWSLambdaVPCAccessExecutionRole',
    [
      ...LOGGING,
      'ec2:CreateNetworkInterface',
      'ec2:DescribeNetworkInterfaces',
      'ec2:DescribeSubnets',
      'ec2:DeleteNetworkInterface',
      'ec2:AssignPrivateIpAddresses',
      'ec2:UnassignPrivateIpAddresses',
    ],
  ],
  [
    'AmazonSSMManagedInstanceCore',
    [
      'ssm:UpdateInstanceInformation',
      'ssm:GetDocument',
      'ssm:DescribeDocument',
      'ssm:GetParameter',
      'ssm:GetParameters',
      'ssmmessages:CreateControlChannel',
      'ssmmessages:CreateDataChannel',
      'ssmmessages:OpenControlChannel',
      'ssmmessages:OpenDataChannel',
    ],
  ],
  ['AmazonEC2ContainerRegistryPullOnly', PULLING],
  ['AmazonEC2ContainerRegistryReadOnly', [...PULLING, 'ecr:BatchCheckLayerAvailability']],
  ['service-role/AmazonEBSCSIDriverPolicy', ['ec2:DescribeInstances', 'ec2:DescribeVolumes']],
]);

/** By ARN. */
export function awsManagedPolicies(): Map<string, Policy> {
  return new Map(
    [...ACTIONS].map(([name, Action]) => [
      `arn:aws:iam::aws:policy/${name}`,
      compilePolicy({ Statement: { Effect: 'Allow', Action, Resource: '*' } }),
    ]),
  );
}
