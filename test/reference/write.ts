/** `npm run reference`: writes the manual's generated pages and the JSON Schema. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkoutRoot } from '../../lab/tools/paths.ts';
import { GENERATED_FILES } from './files.ts';

for (const [path, text] of Object.entries(GENERATED_FILES)) writeFileSync(join(checkoutRoot, path), text);
