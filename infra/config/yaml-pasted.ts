/** Characters that come with text pasted from a web page. A parser reports them as other errors. */
import type { YamlProblem } from './yaml-aliases.ts';

const PASTED: readonly (readonly [RegExp, string])[] = [
  [/(?:^|:) *\u00a0/m, 'has a no-break space; type an ordinary one'],
  [/^```/m, "has Markdown's ``` around the YAML; remove those lines"],
];

export function pastedProblem(source: string): YamlProblem | undefined {
  return PASTED.map(([pattern, message]) => ({ offset: source.search(pattern), message })).find(
    ({ offset }) => offset >= 0,
  );
}
