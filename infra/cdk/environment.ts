import { Stack, Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';

/** Where a construct is to be deployed, as far as synthesis knows: its stack's choice, or else the `cdk` command's. */
export function deployTargetOf(scope: Construct): { readonly account?: string; readonly region?: string } {
  const { account, region } = Stack.of(scope);
  return {
    account: Token.isUnresolved(account) ? process.env.CDK_DEFAULT_ACCOUNT : account,
    region: Token.isUnresolved(region) ? process.env.CDK_DEFAULT_REGION : region,
  };
}

export function stsHostOf(scope: Construct): string {
  const { region, urlSuffix } = Stack.of(scope);
  return `sts.${region}.${urlSuffix}`;
}
