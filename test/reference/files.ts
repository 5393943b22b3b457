/** The files that are generated from the source, by their paths in the checkout. */
import * as operations from './operations.ts';
import * as settings from './settings.ts';

export const GENERATED_FILES = { ...settings.FILES, ...operations.FILES };
