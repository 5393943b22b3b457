import { readFileSync } from 'node:fs';

/** A page's fenced blocks in one language, as a reader would copy them. */
export function blocksOf(page, language) {
  const fences = new RegExp(`^( *)\`\`\`${language}\\n(.*?)^ *\`\`\`$`, 'gms');
  return [...readFileSync(page, 'utf8').matchAll(fences)].map(([, indent, text]) =>
    text.replace(new RegExp(`^${indent}`, 'gm'), ''),
  );
}
