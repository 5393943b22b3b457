import { distance } from 'fastest-levenshtein';

/** The word that was probably meant: one in another case, with a few typos, or cut short. */
export function closestWord(typed: string, words: readonly string[]): string | undefined {
  const plain = (word: string): string => word.toLowerCase().replace(/[-_ ]/g, '');
  const text = plain(typed.slice(0, 60));
  const [best] = words.map((word) => ({ word, edits: distance(text, plain(word)) })).sort((a, b) => a.edits - b.edits);
  if (best && best.edits <= Math.max(2, text.length / 4) && best.edits < text.length - 1) return best.word;
  return text.length < 3 ? undefined : words.find((word) => plain(word).includes(text));
}
