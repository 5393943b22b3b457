import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { withReferences } from '../../../functions/admin/spec/references.ts';
import { placeholderOf, referenceName } from '../../../shared/spec/references/placeholders.ts';
import { fillScript } from '../../../shared/spec/references/shell.ts';
import { aSpec } from '../a-spec.ts';

const [REF, NUMBER, ADDRESS] = ['text', 'number', 'address'].map((kind) => referenceName(kind, 'a'));
const HOSTILE = `it's "a" $(echo ran) \`echo ran\` \${HOME} $& * \\ é;\n  echo ran #) \\`;
const fill = (script, value) => fillScript(script.replaceAll('@', REF), { [REF]: value }, 'commands.beforeJoin.0');

describe("a reference's value in a command", () => {
  it.each([
    'printf "<%s>" @',
    'printf %s "<@>"',
    "printf %s '<@>'",
    'value=@; printf %s "<$value>"',
    'printf %s "<$(printf %s @)>"',
    `printf %s "$(printf %s '<@>')"`,
    'printf %s "$( (printf %s "<@>") )"',
    `# it's not @\n: \\' "'" '"' $'\\'' $# a#b; printf '<%s>' @`,
    `: $((1 << 2)) \${PWD#/} $(( (1) )); ((2 << 1)); printf '<%s>' @`,
    'head -c -1 <<<"<@>"',
    'head -c -1 <<END\n<@>\nEND',
    "head -c -1 <<'END'\n<@>\nEND",
    'head -c -1 <<-\\END | cat\n\t<@>\n\tEND\n',
    'printf %s "$(cat <<"END"\n<@>\nEND\n)"',
    "head -c -1 <<END\n$(printf %s '<@>')\nEND",
    `: <<'ONE' <<TWO\nit's\nONE\n"@\nTWO\nprintf '<%s>' @`,
  ])('arrives as text in %j', (script) => {
    for (const value of [HOSTILE, '', 'arn:aws:s3:::a-bucket']) {
      expect(execFileSync('bash', ['-e', '-c', fill(script, value)], { encoding: 'utf8' })).toBe(`<${value}>`);
    }
  });

  it.each([
    ['echo $((@ + 1))', 'a[$(id)]', 'has a reference inside $((, where its value would not stay text'],
    ['echo `echo @`', 'a b', 'inside `'],
    [`echo "\${A:-"@"}"`, 'a b', 'inside ${'],
    ["cat <<'END'\n@\nEND", 'a\nEND\nid', 'would end its here-document: use another word than END'],
    ['cat <<END\n@\nid\nEND', 'END', 'would end its here-document'],
  ])('is refused in %j', (script, value, message) => {
    expect(() => fill(script, value)).toThrow(message);
  });
});

describe('settings with references', () => {
  const settings = (text, number, address) => ({
    commands: { beforeJoin: [`aws s3 cp s3://${text}/key .`] },
    kubelet: { maxPods: number },
    apiServer: { oidc: { issuerUrl: address, clientId: text } },
    nodeGroups: {
      general: {
        labels: { bucket: text },
        tags: { bucket: text },
        kubeletExtraArgs: { 'image-service-endpoint': text },
      },
      other: { commands: { beforeJoin: ['true'] }, kubelet: { maxPods: 9 } },
    },
  });
  const values = { [REF]: 'a-bucket', [NUMBER]: '60', [ADDRESS]: 'https://id.example.com' };
  const deployed = (changes) =>
    withReferences(aSpec(settings(REF, NUMBER, placeholderOf(ADDRESS))), { ...values, ...changes });

  it('are those that have the values written out, hashes included', () => {
    expect(deployed()).toEqual({ ...aSpec(settings('a-bucket', 60, 'https://id.example.com')), references: values });
  });

  it('outdate only the groups that get a value which has changed', () => {
    const [before, after] = [deployed(), deployed({ [NUMBER]: '61' })];

    expect(after.groups.filter(({ nodeHash }, index) => nodeHash !== before.groups[index].nodeHash)).toMatchObject([
      { name: 'control-plane' },
      { name: 'general' },
    ]);
  });

  it.each([
    [{ [REF]: 'a,b=c' }, 'nodeGroups.general.labels.bucket is "a,b=c"; use up to 63'],
    [{ [REF]: 'a b' }, 'nodeGroups.general.kubeletExtraArgs.image-service-endpoint is "a b"; kubeadm does not quote'],
    [{ [REF]: 'a\u0000' }, 'commands.beforeJoin.0 holds a control character'],
    [{ [REF]: 'a'.repeat(20_000) }, 'Run Command has room for 16000'],
    [{ [ADDRESS]: 'id.example.com' }, 'apiServer.oidc.issuerUrl is "id.example.com"; write an https address'],
  ])('refuse a value that could not have been written (%#)', (changes, message) => {
    expect(() => deployed(changes)).toThrow(message);
  });
});
