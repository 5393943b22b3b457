const MEGABYTE = 1024 * 1024;

/** In bytes, of an add-on's files and of its content as JSON. A function holds several copies in memory. */
export const MAX_SIZE = 32 * MEGABYTE;
export const TOO_LARGE = `is larger than the ${MAX_SIZE / MEGABYTE} MB that an add-on may take; split it`;
