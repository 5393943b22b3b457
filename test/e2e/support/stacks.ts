/** Stacks whose template a test alters before `cdk` deploys it. */
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { expect } from 'vitest';
import { GROUP_TIMEOUT } from '../../../lab/daemon/protocol.ts';
import { deployAssembly, synthesize } from '../../../lab/host/cdk.ts';
import { eventually } from './lab.ts';

/** The one stack of a cloud assembly. */
export function readStack(folder) {
  const { artifacts } = JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8'));
  const [id, { properties }] = Object.entries(artifacts).find(([, { type }]) => type === 'aws:cloudformation:stack');
  return { folder, id, stackName: id, template: JSON.parse(readFileSync(join(folder, properties.templateFile))) };
}

export async function synthesized(lab, changes) {
  return readStack(await synthesize(lab.layout, { config: lab.config(changes) }, () => {}));
}

/** Rejects with what `cdk` printed. */
export async function deployStack(lab, { folder, id, stackName, template }, { groupTimeout = GROUP_TIMEOUT } = {}) {
  const [manifestFile, assetsFile] = ['manifest.json', `${id}.assets.json`].map((name) => join(folder, name));
  const manifest = JSON.parse(readFileSync(manifestFile, 'utf8'));
  const { properties } = manifest.artifacts[id];
  properties.stackName = stackName;
  writeFileSync(join(folder, properties.templateFile), JSON.stringify(template));
  // The template's key in S3 stands for its content.
  const [key, newKey] = [basename(properties.stackTemplateAssetObjectUrl), `${randomBytes(32).toString('hex')}.json`];
  writeFileSync(manifestFile, JSON.stringify(manifest).replaceAll(key, newKey));
  writeFileSync(assetsFile, readFileSync(assetsFile, 'utf8').replaceAll(key, newKey));

  await lab.ask('setGroupTimeout', { stackName, groupTimeout });
  await deployAssembly(lab.layout, folder);
}

export async function statusOf(lab, StackName) {
  return (await (await lab.client(CloudFormation)).describeStacks({ StackName })).Stacks[0].StackStatus;
}

/** Returns what `cdk` printed. */
export async function rolledBackCreation(lab, stack, options) {
  const printed = await deployStack(lab, stack, options).then(
    () => 'it was created',
    ({ message }) => message,
  );
  return `${await statusOf(lab, stack.stackName)}\n${printed}`;
}

export async function deleteStack(lab, StackName) {
  const cloudFormation = await lab.client(CloudFormation);
  const [{ StackId }] = (await cloudFormation.describeStacks({ StackName })).Stacks;
  await cloudFormation.deleteStack({ StackName });
  await eventually(async () => expect(await statusOf(lab, StackId)).not.toBe('DELETE_IN_PROGRESS'));
  expect(await statusOf(lab, StackId)).toBe('DELETE_COMPLETE');
}
