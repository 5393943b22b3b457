/** What the cloud model runs instances on: real machines in the full lab, scripted ones elsewhere. */

export interface MachineSpec {
  readonly instanceId: string;
  readonly address: string;
  readonly zone: string;
  readonly imageId: string;
  readonly tags: Readonly<Record<string, string>>;
}

/** One step of a Run Command document. */
export interface Script {
  /** The step's name in its document. */
  readonly name: string;
  /** Its lines, with the parameters put in. */
  readonly text: string;
  /** The same parameters by name, for scripted machines. */
  readonly parameters: Readonly<Record<string, string>>;
  /** All the variables that the agent sets, beside `PATH`. */
  readonly environment: Readonly<Record<string, string>>;
}

export interface ScriptResult {
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
}

export interface Machine {
  /** An abort kills the script's process group. Rejects when the machine is off, or goes off meanwhile. */
  run(script: Script, signal: AbortSignal): Promise<ScriptResult>;
  /** Cuts the power, and keeps the disk and the address. */
  powerOff(): Promise<void>;
  /** Boots from that disk. Resolves once the machine can run a script. */
  powerOn(): Promise<void>;
  /** Freezes every process. The machine answers nothing until it is powered off or destroyed. */
  freeze(): Promise<void>;
  /** Cuts the power and frees the machine's resources. Safe to repeat. */
  destroy(): Promise<void>;
}

/** What volumes and snapshots hold, by their ids. Calls about one id take effect in the order they were made. */
export interface Disks {
  /** Blank, or with what has been synced to `source` by now. The size is in GiB. */
  create(id: string, size: number, source?: string): Promise<void>;
  /** The machine has it whenever it is on. It need not have booted yet. */
  attach(id: string, instanceId: string): Promise<void>;
  /** Resolves to false, and changes nothing, while the machine has it mounted. */
  detach(id: string): Promise<boolean>;
  /** Never rejects. */
  remove(id: string): Promise<void>;
  /**
   * Ruins its file system, or only the files whose paths match a pattern of `find`. A machine that is using it reads
   * from its cache, and notices nothing until it boots again.
   */
  corrupt(id: string, files?: string): Promise<void>;
}

export interface Hardware {
  readonly disks: Disks;
  /** Resolves once the machine can run a script. */
  boot(spec: MachineSpec): Promise<Machine>;
  /** A load balancer's health check, sent from the address `from`. Never rejects. */
  probe(check: HealthCheck): Promise<boolean>;
}

export interface HealthCheck {
  readonly from: string;
  readonly address: string;
  readonly port: number;
  readonly protocol: 'TCP' | 'HTTP' | 'HTTPS';
  readonly path?: string;
  readonly timeout: number;
}

/** New connections that security groups allow. Replies always pass. */
export interface Flow {
  readonly from: string;
  readonly to: string;
  /** `all`, `tcp`, `udp` or `icmp`. */
  readonly protocol: string;
  readonly ports?: readonly [first: number, last: number];
}
