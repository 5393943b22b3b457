/** The part of the restore script that reads etcd's volumes, on a real etcd's folders. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { checkoutRoot } from '../../../../lab/tools/paths.ts';

const sourceOf = (path) => readFileSync(join(checkoutRoot, path), 'utf8');
/** A new cluster's revision is 1. */
const ACKNOWLEDGED = 101;

/** `run` runs a script as root where etcd's programs are. */
export function etcdCopies(run) {
  let folder;

  beforeAll(async () => {
    folder = (await run('mktemp -d')).trim();
    const script = `cat >kill.sh <<'END'\n${sourceOf('test/e2e/support/scripts/kill-etcd.sh')}\nEND`;
    await run(`cd ${folder}\n${script}\nunshare --net --pid --fork --mount-proc bash kill.sh`);
    return () => run(`rm -r ${folder}`);
  });

  async function read(volumes, { damage = '', mayLoseWrites = false } = {}) {
    const output = await run(`
      cd "$(mktemp -d -p ${folder})"
      export SECRETS=$PWD STATE=$PWD OPENED=$PWD/opened ANSWER=$PWD/answer EXPIRES=$(($(date +%s) + 240))
      mkdir opened
      cp -a ../vol-? .
      touch answer ${mayLoseWrites ? 'opened/may-lose-writes' : ''}
      echo 2 >opened/quorum
      for n in ${volumes.join(' ')}; do echo "vol-$n 10.9.0.$n /dev/sdq vol-$n"; done >opened/volumes
      ${damage}
      refuse() { echo "$*"; exit 1; }
      await_device() { echo "$2"; }
      mount() { cp -a "$3/." "$4"; }
      ${sourceOf('infra/node/database.sh')}
      ${sourceOf('infra/node/etcd-copies.sh')}
      (snapshot_copies) || echo failed
      cat answer
      if [[ -e $COPIES/quorum ]]; then echo quorum; fi
      if [[ -e $COPIES/source ]]; then
        echo "source: $(cat "$COPIES/source")"
        echo "revision: $(revision_of "$FROM_COPIES")"
        echo "text: $(grep -aoE '(original|damaged!)-text' "$FROM_COPIES" | sort -u)"
      fi`);
    const valuesOf = (key) => [...output.matchAll(new RegExp(`^${key}: (.*)$`, 'gm'))].map(([, value]) => value);
    return {
      output,
      hasFailed: /^failed$/m.test(output),
      hadQuorum: /^quorum$/m.test(output),
      refused: valuesOf('refused'),
      source: valuesOf('source')[0],
      revision: Number(valuesOf('revision')[0]),
      text: valuesOf('text')[0],
    };
  }

  const whole = { hasFailed: false, hadQuorum: true, revision: ACKNOWLEDGED, text: 'original-text' };
  const damageLog = (n) =>
    `dd if=/dev/urandom of=$(echo vol-${n}/member/wal/*.wal) bs=1 seek=40 count=200 conv=notrunc`;

  it('has every write from two of three, without the member that acknowledged them', async () => {
    expect(await read([2, 3])).toMatchObject({ ...whole, source: 'vol-2,vol-3', refused: [] });
  });

  it.each([
    ['a damaged log', damageLog(1)],
    ['no log', 'rm -r vol-1/member/wal'],
    ['no data', 'rm -r vol-1/member'],
    ['a damaged value', "sed -i 's/original-text/damaged!-text/g' vol-1/member/snap/db"],
  ])('names and passes over a volume with %s', async (_what, damage) => {
    expect(await read([1, 2, 3], { damage })).toMatchObject({ ...whole, source: 'vol-2,vol-3', refused: ['vol-1'] });
  });

  it('does not go on without a quorum while another copy may come', async () => {
    const result = await read([1, 2], { damage: damageLog(2) });

    expect(result).toMatchObject({ hasFailed: true, source: undefined, refused: ['vol-2'] });
  });

  it('does not take two volumes that differ for a quorum', async () => {
    const damage = "sed -i 's/original-text/damaged!-text/g' vol-1/member/snap/db";

    expect(await read([1, 2], { damage })).toMatchObject({ hasFailed: true, source: undefined, refused: [] });
  });

  it('otherwise takes what one volume knows to be committed', async () => {
    const result = await read([1, 2], { damage: 'rm -r vol-1/member', mayLoseWrites: true });

    expect(result).toMatchObject({ hasFailed: false, hadQuorum: false, source: 'vol-2', refused: ['vol-1'] });
    // It may not have heard that the last writes were committed.
    expect(result.revision).toBeGreaterThan(2);
  });

  it('has nothing to offer when no volume can be read', async () => {
    const result = await read([1, 2], { damage: 'rm -r vol-?/member', mayLoseWrites: true });

    expect(result).toMatchObject({ hasFailed: false, source: undefined, refused: ['vol-1', 'vol-2'] });
  });
}
