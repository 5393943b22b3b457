import { Command, InvalidArgumentError, Option } from 'commander';
import { FAULT_DESCRIPTIONS, type Fault, type FaultKind, faultSchema } from '../../lab/cloud/faults.ts';
import { layoutOf } from '../../lab/daemon/layout.ts';
import type { Partition } from '../../lab/daemon/partitions.ts';
import { RETIREMENT_NOTICE } from '../../lab/daemon/protocol.ts';
import { callLab } from '../../lab/host/client.ts';
import { formatDuration } from '../../shared/core/duration.ts';
import { duration, instanceId } from '../arguments.ts';

const KINDS = Object.keys(FAULT_DESCRIPTIONS) as FaultKind[];
const CLEARABLE_KINDS: (FaultKind | Partition['kind'])[] = [...KINDS, 'cut-functions', 'cut-member'];

function parseKind<Kind extends string>(name: string, kinds: readonly Kind[]): Kind {
  const kind = kinds.find((each) => each === name);
  if (!kind) throw new InvalidArgumentError(`Use one of ${kinds.join(', ')}.`);
  return kind;
}

export function parseFault(name: string, options: object): Fault {
  const parsed = faultSchema.safeParse({ kind: parseKind(name, KINDS), ...options });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(
    ({ path, message }) => `--${path.join('.').replace('perSecond', 'per-second')}: ${message}`,
  );
  throw new InvalidArgumentError(`${name}: ${problems.join('; ')}`);
}

const OPTIONS = {
  rate: ['--rate <share>', 'how often it strikes, from 0 to 1 (default: 1)', Number],
  delay: ['--delay <duration>', 'how long', duration],
  action: ['--action <name>', 'only this API action, such as SendCommand', String],
  group: ['--group <name>', 'only instances of this group', String],
  zone: ['--zone <name>', 'only in this zone, such as us-east-1a', String],
  region: ['--region <name>', 'the region, such as eu-west-1', String],
  image: ['--image <id>', 'the image, such as ami-0123456789abcdef0', String],
  perSecond: ['--per-second <number>', 'how many calls a second', Number],
  burst: ['--burst <number>', 'how many calls at once (default: 1)', Number],
  count: ['--count <number>', 'only the next so many instances', Number],
} as const;

export const faultCommand = new Command('fault').description('make AWS, a machine or the network misbehave');

for (const { shape } of faultSchema.options) {
  const kind = shape.kind.value;
  const command = faultCommand.command(kind).description(FAULT_DESCRIPTIONS[kind]);
  for (const [name, [flags, description, parse]] of Object.entries(OPTIONS)) {
    const add = ['delay', 'perSecond', 'image', 'region'].includes(name)
      ? command.requiredOption.bind(command)
      : command.option.bind(command);
    if (name in shape) add(flags, description, (text: string) => parse(text));
  }
  command.action(async (options: object) => {
    await callLab(layoutOf(), 'addFault', parseFault(kind, options));
  });
}

function instanceCommand(name: string, description: string): Command {
  return faultCommand.command(name).description(description).argument('<instance>', 'its id', instanceId);
}

instanceCommand('hang', 'freeze a machine, which stays running and fails its status check, until it is rebooted')
  .option('--survives-reboot', 'the host hangs: only a stop or a termination ends it')
  .action(async (id: string, { survivesReboot }: { survivesReboot?: boolean }) => {
    await callLab(layoutOf(), 'hang', { instanceId: id, survivesReboot });
  });

instanceCommand('interrupt', 'send a Spot warning, and terminate the instance two minutes later').action(
  async (id: string) => {
    await callLab(layoutOf(), 'interrupt', { instanceId: id });
  },
);

instanceCommand('rebalance', 'send a rebalance recommendation').action(async (id: string) => {
  await callLab(layoutOf(), 'rebalance', { instanceId: id });
});

instanceCommand('retire', 'announce a retirement through AWS Health, and stop the instance when it is due')
  .addOption(
    new Option('--after <duration>', 'when it is due')
      .argParser(duration)
      .default(RETIREMENT_NOTICE, formatDuration(RETIREMENT_NOTICE)),
  )
  .action(async (id: string, { after }: { after: number }) => {
    await callLab(layoutOf(), 'retire', { instanceId: id, after });
  });

faultCommand
  .command('cut-functions')
  .description('the functions cannot reach etcd (full lab)')
  .option('--api', 'nor the Kubernetes API')
  .action(async (options: { api?: boolean }) => {
    await callLab(layoutOf(), 'cutFunctions', options);
  });

instanceCommand('cut-member', 'one control-plane node and the others cannot reach each other (full lab)').action(
  async (id: string) => {
    await callLab(layoutOf(), 'cutMember', { instanceId: id });
  },
);

faultCommand
  .command('corrupt-volume')
  .description("ruin a volume's file system, which a machine that is using it notices only at its next boot")
  .argument('<volume>', 'its id')
  .option('--files <pattern>', "ruin only these files, such as 'member/wal/*' (full lab)")
  .action(async (volumeId: string, { files }: { files?: string }) => {
    await callLab(layoutOf(), 'corruptVolume', { volumeId, files });
  });

faultCommand
  .command('crash')
  .description("kill a function's processes, once")
  .argument('<function>', 'such as join')
  .action(async (label: string) => {
    console.log(`Killed ${await callLab(layoutOf(), 'crash', { label })} running invocations.`);
  });

faultCommand
  .command('list')
  .description('show the faults that are on')
  .action(async () => {
    for (const fault of await callLab(layoutOf(), 'faults', null)) console.log(JSON.stringify(fault));
  });

faultCommand
  .command('clear')
  .description('end one kind of fault, or all')
  .argument('[kind]', 'which', (name) => parseKind(name, CLEARABLE_KINDS))
  .action(async (kind?: (typeof CLEARABLE_KINDS)[number]) => {
    await callLab(layoutOf(), 'clearFaults', { kind });
  });
