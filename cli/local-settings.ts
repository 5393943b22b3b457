/** The settings that a deploy from this folder would publish. */
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readConfig } from '../infra/config/read.ts';
import { SPEC_RESOURCE } from '../shared/resources.ts';
import { DEFAULTS_CONTEXT, parseWithDefaults } from '../shared/spec/context.ts';
import { resolveSettings } from '../shared/spec/resolve.ts';
import { settingsSchema } from '../shared/spec/settings.ts';
import type { Document, ResolvedSettings } from '../shared/spec/spec.ts';
import { vpcLayoutOf } from '../shared/spec/vpc-layout.ts';

export interface Source {
  readonly config: string;
  readonly app?: string;
}

interface Template {
  readonly Resources?: Record<string, { readonly Type: string; readonly Properties: { readonly Settings: unknown } }>;
}

export function localSettings({ config, app }: Source, cluster?: string): ResolvedSettings {
  const all = app === undefined ? [fromConfig(config)] : fromApp(app);
  const [found, ...others] = all.filter(({ name }) => !cluster || name === cluster);
  const names = all.map(({ name }) => name).join(', ');
  if (all.length === 0) throw new Error('the app has no KubeadmCluster');
  if (!found) throw new Error(`these are the settings of ${names}, and not of ${cluster}`);
  if (others.length > 0) throw new Error(`choose a cluster with --cluster: ${names}`);
  return found;
}

function fromConfig(file: string): ResolvedSettings {
  if (!existsSync(file)) throw new Error(`there is no ${file}: name a file with --config, or your app with --app`);
  const config = readConfig(file);
  const settings = parseWithDefaults(settingsSchema.strip().parse(config), cdkContext()[DEFAULTS_CONTEXT]);
  return { ...resolveSettings(settings), vpcLayout: config.vpc?.id ? undefined : vpcLayoutOf(config.vpc) };
}

function fromApp(app: string): ResolvedSettings[] {
  if (existsSync(join(app, 'manifest.json'))) return fromAssembly(app);
  const folder = mkdtempSync(join(tmpdir(), 'muster-diff-'));
  try {
    const env = { ...process.env, CDK_OUTDIR: folder, CDK_CONTEXT_JSON: JSON.stringify(cdkContext()) };
    const { status } = spawnSync(app, { shell: true, env, stdio: ['ignore', process.stderr, process.stderr] });
    if (status !== 0) throw new Error('the app failed: if it needs an account, run "cdk synth", and use --app cdk.out');
    return fromAssembly(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function fromAssembly(folder: string): ResolvedSettings[] {
  return readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    if (name.startsWith('assembly-')) return fromAssembly(path);
    return name.endsWith('.template.json') ? fromTemplate(readJson(path)) : [];
  });
}

function fromTemplate({ Resources = {} }: Template): ResolvedSettings[] {
  const specs = Object.values(Resources).filter(({ Type }) => Type === SPEC_RESOURCE);
  return specs.map(({ Properties }) => JSON.parse(textOf(Properties.Settings)));
}

/** What only the deploy resolves is left out. No hash depends on it. */
function textOf(value: unknown): string {
  if (typeof value === 'string') return value;
  const [separator, parts = []] = (value as { 'Fn::Join'?: [string, unknown[]] })['Fn::Join'] ?? [];
  return parts.map(textOf).join(separator);
}

/** From the places where `cdk` and an app look for it, in their order. */
function cdkContext(): Document {
  const { context } = readJson('cdk.json') as { context?: Document };
  const { CDK_CONTEXT_JSON = '{}', CONTEXT_OVERFLOW_LOCATION_ENV: overflow = '' } = process.env;
  return { ...readJson('cdk.context.json'), ...context, ...JSON.parse(CDK_CONTEXT_JSON), ...readJson(overflow) };
}

function readJson(file: string): object {
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};
}
