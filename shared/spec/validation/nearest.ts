/** The word that was probably meant: one in another case, with a few slips, or cut short. */
export function closestWord(typed: string, words: readonly string[]): string | undefined {
  const plain = (word: string): string => word.toLowerCase().replace(/[-_ ]/g, '');
  const text = plain(typed.slice(0, 60));
  const [best] = words.map((word) => ({ word, slips: slips(text, plain(word)) })).sort((a, b) => a.slips - b.slips);
  if (best && best.slips <= Math.max(2, text.length / 4) && best.slips < text.length - 1) return best.word;
  return text.length < 3 ? undefined : words.find((word) => plain(word).includes(text));
}

/** The fewest letters to add, drop or change. */
function slips(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let row = 0; row < from.length; row++) {
    const current = [row + 1];
    for (let column = 0; column < to.length; column++) {
      const changed = (above[column] ?? 0) + Number(from[row] !== to[column]);
      current.push(Math.min(changed, (above[column + 1] ?? 0) + 1, (current[column] ?? 0) + 1));
    }
    above = current;
  }
  return above.at(-1) ?? 0;
}
