/** Ids are random, so a fixture says what each of its ids stands for, and each is replaced by this run's id. */
import type { Simulation } from '../simulation.ts';

export type Identifiers = Record<string, string>;

export function identifiersIn({ hosts, cloud, network, certificateKeys }: Simulation): Identifiers {
  const commands = cloud.runCommand.history();
  const sentTo = (id: string) => commands.filter(({ invocations }) => invocations.some((to) => to.instanceId === id));
  const turnOf = (id: string) => sentTo(id)[0]?.number ?? Number.MAX_SAFE_INTEGER;
  const secrets = network.clusters.at(-1)?.store.secrets.list() ?? [];
  const keys = certificateKeys.versions.map(({ text }) => JSON.parse(text));
  const groups = Map.groupBy(hosts.all.values(), ({ group }) => group);

  const entries = [...groups].flatMap(([group, members]) =>
    members
      .toSorted((a, b) => turnOf(a.id) - turnOf(b.id))
      .flatMap(({ id, address, machine }, index) => {
        const output = machine.runs.map(({ result }) => result?.stdout).join('\n');
        const token = secrets.find(({ labels }) => Object.values(labels).includes(id));
        return Object.entries({
          id,
          address: `"${address}"`,
          recipient: [...output.matchAll(/recipient: (\S+)/g)].at(-1)?.[1],
          token: token?.data['token-id']?.toString(),
          'certificate key': keys.find(({ instanceId }) => instanceId === id)?.key,
          ...Object.fromEntries(sentTo(id).map((command) => [`${command.documentName} command`, command.id])),
        }).map(([what, value]) => [`${group} ${index} ${what}`, value]);
      }),
  );
  return Object.fromEntries(entries.filter(([, value]) => value));
}

export function translateIds(text: string, from: Identifiers, to: Identifiers): string {
  const counterparts = new Map(Object.entries(from).flatMap(([what, id]) => (to[what] ? [[id, to[what]]] : [])));
  const anyOf = [...counterparts.keys()].map((id) => id.replace(/[.+]/g, '\\$&')).join('|');
  return text.replace(new RegExp(anyOf, 'g'), (id) => counterparts.get(id) ?? id);
}
