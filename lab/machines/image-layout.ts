/** Where the parts of a built machine image lie. */

/** The lab's AMI. Machines share its folders and never write to them. */
export interface MachineImage {
  /** A Debian root file system. */
  readonly base: string;
  /** What lies over it: Kubernetes and the system's configuration. */
  readonly layer: string;
  /** A `/var/lib/containerd` with all container images imported. */
  readonly containerd: string;
  /** A file with a line for each of them: its name, and its manifest's media type and digest. */
  readonly images: string;
  /** etcd's own release, unless it has Debian's etcd. */
  readonly etcd?: { readonly version: string; readonly folder: string };
}
