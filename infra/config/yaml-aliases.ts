import { type Document, isAlias, type Node, visit } from 'yaml';

export interface YamlProblem {
  readonly offset: number;
  readonly message: string;
}

/** Following an alias takes a search, so even one of a short value counts for this many bytes. */
const MIN_WEIGHT = 200;

/** Works out what the aliases would add to the text without expanding any, so that a bomb is refused at once. */
export function aliasProblems(document: Document, limit: number): YamlProblem[] {
  const anchors = new Map<string, Node>();
  const added = new Map<unknown, number>();
  const flaws: YamlProblem[] = [];

  visit(document, {
    Node(_key, node, ancestors) {
      if (node.anchor) anchors.set(node.anchor, node);
      if (!isAlias(node)) return undefined;
      const complain = (message: string): undefined => {
        flaws.push({ offset: node.range?.[0] ?? 0, message: `*${node.source} ${message}` });
      };
      const target = anchors.get(node.source);
      if (!target) return complain(`has no anchor: write &${node.source} above it, or put the text in quotes`);
      if (ancestors.some((each) => each === target)) return complain('is inside its own anchor: move it out');

      const [start = 0, end = 0] = target.range ?? [];
      const weight = Math.max(end - start, MIN_WEIGHT) + (added.get(target) ?? 0);
      for (const each of ancestors) added.set(each, (added.get(each) ?? 0) + weight);
      if ((added.get(document) ?? 0) <= limit) return undefined;
      complain('makes the file larger than 1 MB once its aliases are expanded: use fewer');
      return visit.BREAK;
    },
  });
  return flaws;
}
