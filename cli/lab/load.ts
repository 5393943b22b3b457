import { Command } from 'commander';
import { layoutOf } from '../../lab/daemon/layout.ts';
import { loadImages } from '../../lab/host/load-images.ts';

export const loadCommand = new Command('load')
  .description('give every present and later machine of the full lab the images of an archive')
  .argument('<archive>', 'a tar file from "docker save", or in the OCI layout')
  .action(async (archive: string) => {
    for (const name of await loadImages(layoutOf(), archive)) console.log(`Loaded ${name}`);
  });
