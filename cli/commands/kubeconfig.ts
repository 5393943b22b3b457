import { Command, Option } from 'commander';
import type { Endpoints } from '../../shared/api/access.ts';
import { OUTPUT_FORMAT } from '../../shared/api/viewer.ts';
import { apiServer } from '../../shared/core/names.ts';
import { type CommonOptions, clusterOption, jsonOption } from '../arguments.ts';
import { openCluster } from '../cluster.ts';
import { type KubeconfigEntry, upsertEntry } from '../kubeconfig/entry.ts';
import { defaultKubeconfig, rewriteFile } from '../kubeconfig/file.ts';
import { commandByPath, isMusterOnPath } from '../kubeconfig/program.ts';
import { print } from '../output.ts';
import { portOption } from './tunnel.ts';

const ROUTES = ['public', 'private', 'tunnel'] as const;
type Route = (typeof ROUTES)[number];

interface Options extends CommonOptions {
  readonly via?: Route;
  readonly port: number;
  readonly alias?: string;
  readonly kubeconfig?: string;
  readonly proxyUrl?: string;
  readonly overwrite?: boolean;
  readonly print?: boolean;
  readonly portable?: boolean;
}

const NOT_ON_PATH =
  'There is no "muster" on the PATH, so this entry has the path of this copy, and works on this machine only. ' +
  'For a colleague, add --portable.';

export const kubeconfigCommand = new Command('kubeconfig')
  .description("add the cluster to kubectl's configuration, and make it the current context")
  .addOption(clusterOption())
  .addOption(
    new Option('--via <way>', 'how to reach the API (default: public if it is, or else private)').choices(ROUTES),
  )
  .addOption(portOption())
  .option('--alias <name>', "the entry's name (default: muster-<cluster>)")
  .option('--kubeconfig <file>', 'the file to change (default: the first in KUBECONFIG, or ~/.kube/config)')
  .addOption(new Option('--proxy-url <url>', 'a proxy for kubectl to go through').env('MUSTER_PROXY_URL'))
  .option('--overwrite', 'replace whatever has that name')
  .option('--print', 'print the entry as a whole kubeconfig, and change no file')
  .option('--portable', 'for a colleague: name "muster" even if your PATH lacks it, and leave out your AWS profile')
  .addOption(jsonOption().conflicts('print'))
  .action(async (options: Options) => {
    const { name, region, access } = await openCluster(options.cluster);
    const description = await access.describe();
    const via = options.via ?? (description.publicHost ? 'public' : 'private');
    const { AWS_PROFILE, AWS_ENDPOINT_URL }: NodeJS.ProcessEnv = options.portable ? {} : process.env;
    const isByName = options.portable || isMusterOnPath(process.env);
    if (!isByName) console.error(NOT_ON_PATH);
    const entry: KubeconfigEntry = {
      name: options.alias || `muster-${name}`,
      server: serverOf(description, via, options.port),
      // Every API server's certificate has this name, while a new `apiName` takes a rollout to reach them.
      serverName: description.apiHost.toLowerCase(),
      authority: description.authority,
      proxy: via === 'tunnel' ? undefined : options.proxyUrl,
      command: [...(isByName ? ['muster'] : commandByPath()), 'token', '--cluster', name],
      variables: { AWS_REGION: await region(), AWS_PROFILE, AWS_ENDPOINT_URL },
    };
    if (options.print) return void process.stdout.write(upsertEntry('', entry));

    const file = options.kubeconfig ?? defaultKubeconfig();
    try {
      rewriteFile(file, (text) => upsertEntry(text, entry, options.overwrite));
    } catch (cause) {
      throw new Error(`${file} was not changed`, { cause });
    }
    const advice = {
      public: '',
      private: '\nIts address answers inside the VPC. From elsewhere, use --via tunnel.',
      tunnel: `\nKeep this running: muster tunnel --cluster ${name} --port ${options.port}`,
    };
    const answer = { format: OUTPUT_FORMAT, cluster: name, context: entry.name, file, server: entry.server, via };
    print(answer, options, `${entry.name} is now the current context in ${file}.${advice[via]}`);
  });

export function serverOf({ apiHost, publicHost, apiName }: Endpoints, via: Route, port: number): string {
  if (via === 'tunnel') return `https://localhost:${port}`;
  const host = via === 'public' ? publicHost : apiHost;
  if (!host) throw new Error('the API is private: use --via tunnel, or list endpointAccess.publicCidrs and deploy');
  const isNamed = apiName && host === (publicHost ?? apiHost);
  return apiServer(isNamed ? apiName : host.toLowerCase());
}
