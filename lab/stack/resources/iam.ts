import { arn } from '../../cloud/account.ts';
import { alreadyExists } from '../../cloud/errors.ts';
import { compilePolicy } from '../../cloud/iam/policies.ts';
import type { Services } from '../../services/services.ts';
import { type Operation, type Physical, type ResourceTypes, resourceType } from '../resource-type.ts';

interface InlinePolicy {
  readonly PolicyName: string;
  readonly PolicyDocument: unknown;
}

interface Role {
  readonly RoleName?: string;
  readonly AssumeRolePolicyDocument: unknown;
  readonly ManagedPolicyArns?: string[];
  readonly PermissionsBoundary?: string;
  readonly Policies?: InlinePolicy[];
}

interface Policy extends InlinePolicy {
  readonly Roles?: string[];
}

interface ManagedPolicy {
  readonly ManagedPolicyName?: string;
  readonly Path?: string;
  readonly PolicyDocument: unknown;
  readonly Roles?: string[];
}

interface Permission {
  readonly Action: string;
  readonly FunctionName: string;
  readonly Principal: string;
  readonly SourceArn?: string;
}

export function iamTypes({ cloud: { iam }, resourcePolicies }: Services): ResourceTypes {
  function putRole(name: string, role: Role, { list }: Operation): Physical {
    const { ManagedPolicyArns: managedPolicyArns = [], PermissionsBoundary: boundary, Policies = [] } = role;
    for (const each of managedPolicyArns.concat(boundary ?? [])) {
      if (!iam.hasManagedPolicy(each)) list(`the managed policy ${each}`);
    }
    for (const { PolicyDocument } of Policies) compilePolicy(PolicyDocument);
    const Arn = iam.putRole({ name, trustPolicy: role.AssumeRolePolicyDocument, managedPolicyArns, boundary });
    for (const { PolicyName, PolicyDocument } of Policies) iam.putPolicy(name, PolicyName, PolicyDocument);
    return { id: name, attributes: { Arn } };
  }

  /** CDK moves what does not fit a role's own policy into one of these, which names the role. */
  function putManagedPolicy(id: string, { PolicyDocument, Roles = [] }: ManagedPolicy): Physical {
    iam.putManagedPolicy(id, PolicyDocument);
    putPolicy({ PolicyName: id, PolicyDocument, Roles });
    return { id, attributes: { PolicyArn: id } };
  }

  function putPolicy({ PolicyName, PolicyDocument, Roles = [] }: Policy): Physical {
    for (const role of Roles) {
      iam.adoptRole(role);
      iam.putPolicy(role, PolicyName, PolicyDocument);
    }
    return { id: PolicyName };
  }

  function putResourcePolicy(id: string, document: object): Physical {
    resourcePolicies.set(id, compilePolicy(document));
    return { id };
  }

  return {
    'AWS::IAM::Role': resourceType<Role>({
      properties: [
        ...['RoleName', 'AssumeRolePolicyDocument', 'ManagedPolicyArns', 'PermissionsBoundary', 'Policies'],
        ...['Description', 'Tags'],
      ],
      replacedBy: ['RoleName'],
      create(role, operation) {
        const { RoleName = operation.newName() } = role;
        if (iam.hasRole(RoleName)) throw alreadyExists(RoleName);
        return putRole(RoleName, role, operation);
      },
      update: ({ id }, role, operation) => putRole(id, role, operation),
      async settle({ id }, { Policies = [] }, _operation, previous) {
        for (const { PolicyName: name } of previous?.Policies ?? []) {
          if (!Policies.some(({ PolicyName }) => PolicyName === name)) iam.deletePolicy(id, name);
        }
      },
      delete: ({ id }) => iam.deleteRole(id),
    }),
    'AWS::IAM::ManagedPolicy': resourceType<ManagedPolicy>({
      properties: ['ManagedPolicyName', 'Path', 'Description', 'PolicyDocument', 'Roles'],
      replacedBy: ['ManagedPolicyName', 'Path', 'Description'],
      create(policy, { newName }) {
        const id = arn('iam', `policy${policy.Path ?? '/'}${policy.ManagedPolicyName ?? newName()}`);
        if (iam.hasManagedPolicy(id)) throw alreadyExists(id);
        return putManagedPolicy(id, policy);
      },
      update: ({ id }, policy) => putManagedPolicy(id, policy),
      async settle({ id }, { Roles = [] }, _operation, previous) {
        for (const role of previous?.Roles ?? []) if (!Roles.includes(role)) iam.deletePolicy(role, id);
      },
      delete({ id }, { Roles = [] }) {
        for (const role of Roles) iam.deletePolicy(role, id);
        iam.deleteManagedPolicy(id);
      },
    }),
    'AWS::IAM::Policy': resourceType<Policy>({
      properties: ['PolicyName', 'PolicyDocument', 'Roles'],
      replacedBy: ['PolicyName', 'Roles'],
      create: putPolicy,
      update: (_physical, policy) => putPolicy(policy),
      delete({ id }, { Roles = [] }) {
        for (const role of Roles) iam.deletePolicy(role, id);
      },
    }),
    'AWS::IAM::InstanceProfile': resourceType<{ Roles: [string] }>({
      properties: ['Roles'],
      create({ Roles: [role] }, { newName }) {
        const id = newName();
        return { id, attributes: { Arn: iam.putInstanceProfile(id, role) } };
      },
      update(physical, { Roles: [role] }) {
        iam.putInstanceProfile(physical.id, role);
        return physical;
      },
      delete: ({ id }) => iam.deleteInstanceProfile(id),
    }),
    'AWS::SQS::QueuePolicy': resourceType<{ PolicyDocument: object }>({
      properties: ['PolicyDocument', 'Queues'],
      create: ({ PolicyDocument }, { newName }) => putResourcePolicy(newName(), PolicyDocument),
      update: ({ id }, { PolicyDocument }) => putResourcePolicy(id, PolicyDocument),
      delete: ({ id }) => resourcePolicies.delete(id),
    }),
    'AWS::Lambda::Permission': resourceType<Permission>({
      properties: ['Action', 'FunctionName', 'Principal', 'SourceArn'],
      create({ Action, FunctionName: Resource, Principal: named, SourceArn }, { newName }) {
        const Principal = named.includes(':role/')
          ? { AWS: iam.adoptRole(named.replace(/.*\//, '')) }
          : { Service: named };
        const Condition = SourceArn ? { ArnLike: { 'aws:SourceArn': SourceArn } } : {};
        return putResourcePolicy(newName(), {
          Statement: [{ Effect: 'Allow', Action, Resource, Principal, Condition }],
        });
      },
      delete: ({ id }) => resourcePolicies.delete(id),
    }),
  };
}
