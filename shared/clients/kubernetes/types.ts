/** What Muster needs of Kubernetes, as plain data. */
import type { Cancel } from '../../core/clock.ts';
import type { Admission } from './admission-types.ts';

export interface ObjectName {
  readonly namespace: string;
  readonly name: string;
}

export interface NodeTaint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
  readonly timeAdded?: Date;
}

export interface Toleration {
  readonly key?: string;
  readonly operator?: string;
  readonly value?: string;
  readonly effect?: string;
  readonly tolerationSeconds?: number;
}

export interface Node {
  readonly name: string;
  readonly uid: string;
  readonly providerId?: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly version: string;
  readonly createdAt: number;
  readonly isReady: boolean;
  /** The message of its Ready condition. */
  readonly condition: string;
  /** When `isReady` last changed. */
  readonly conditionSince: number;
  /** The kubelet's DiskPressure. */
  readonly isLowOnDisk?: boolean;
  readonly isCordoned: boolean;
  readonly taints: readonly NodeTaint[];
  /** The volumes that are attached to it, by their unique names. */
  readonly volumes: readonly string[];
  readonly finalizers?: readonly string[];
  /** It has been deleted, and its finalizers keep it. */
  readonly isDeleting?: boolean;
  readonly resourceVersion: string;
}

/** Null removes a label or an annotation. */
export interface NodePatch {
  readonly labels?: Readonly<Record<string, string | null>>;
  readonly annotations?: Readonly<Record<string, string | null>>;
  readonly isCordoned?: boolean;
  /** Replaces all taints, so the patch fails if the Node has changed since it was read. */
  readonly taints?: readonly NodeTaint[];
}

export interface NodeEvent {
  readonly type: 'Normal' | 'Warning';
  /** One word, like `Draining`. */
  readonly reason: string;
  readonly message: string;
  readonly at: number;
}

export interface Pod extends ObjectName {
  readonly uid: string;
  readonly node: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly phase: string;
  readonly isReady: boolean;
  readonly isTerminating: boolean;
  /** A DaemonSet's pod or a static pod, which would come back if it were evicted. */
  readonly belongsToNode: boolean;
  readonly isCritical: boolean;
  readonly gracePeriod: number;
  readonly createdAt: number;
  /** When `isReady` last changed. */
  readonly conditionSince: number;
  /** When the grace period of a terminating pod runs out. */
  readonly stopsBy?: number;
  /** Its deletion has no grace period left, so only its finalizers keep it. */
  readonly awaitsFinalizers?: boolean;
  readonly tolerations: readonly Toleration[];
  /** The name of the ReplicaSet that controls it. */
  readonly replicaSet?: string;
  /** The name of the DaemonSet that controls it. */
  readonly daemonSet?: string;
  /** The names of its PersistentVolumeClaims. */
  readonly claims: readonly string[];
}

/** Null removes a label or an annotation. */
export interface PodPatch extends Pick<NodePatch, 'labels' | 'annotations'> {
  /** Adds an owner that is not the controller, so that the pod is garbage-collected with the Deployment. */
  readonly owner?: Pick<Deployment, 'name' | 'uid'>;
}

/** Why the API server would not evict a pod. */
export interface Refusal {
  readonly message: string;
  readonly isByBudget: boolean;
}

export interface Deployment extends ObjectName {
  readonly uid: string;
  readonly annotations: Readonly<Record<string, string>>;
  readonly replicas: number;
  /** How long a pod must have been Ready to count as available. */
  readonly minReady: number;
}

/** A ready endpoint of a Service. */
export interface Endpoint {
  readonly service: string;
  readonly podUid: string;
}

export interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values: readonly string[];
}

export interface Budget extends ObjectName {
  /** Absent selects no pod; empty selects every pod in the namespace. */
  readonly selector?: readonly Requirement[];
  readonly allowed: number;
  readonly healthy: number;
  readonly expected: number;
  /** How many healthy pods it asks for. */
  readonly desired: number;
  /** A pod that is not Ready may always be evicted. */
  readonly releasesUnready: boolean;
  /** Why its controller cannot count its pods. It then allows nothing. */
  readonly error?: string;
  /** Changes whenever its status does. */
  readonly version: string;
}

export interface SigningRequest {
  readonly name: string;
  readonly uid: string;
  readonly requester: string;
  readonly groups: readonly string[];
  readonly signer: string;
  readonly usages: readonly string[];
  readonly pem: string;
  readonly isDecided: boolean;
}

export interface SecretSummary extends ObjectName {
  readonly labels: Readonly<Record<string, string>>;
}

export interface KubernetesSecret extends SecretSummary {
  readonly type: string;
  readonly data: Readonly<Record<string, Buffer>>;
  /** The Secret that owns this one, for garbage collection. */
  readonly owner?: { readonly name: string; readonly uid: string };
}

/** A Secret that holds a service account's token, which never expires. */
export interface LegacyToken extends ObjectName {
  /** The id of the key that signed it. */
  readonly keyId?: string;
}

export interface SecretRotation {
  /** One page, of every namespace. The last has no `next`. */
  secretNames(next?: string): Promise<{ names: ObjectName[]; next?: string }>;
  /** An update that changes nothing. The API server stores it only if the Secret is under an earlier key. */
  rewriteSecret(name: ObjectName): Promise<void>;
  legacyTokens(): Promise<LegacyToken[]>;
  /** Removes the token from its Secret, so that the controller manager signs a new one. */
  reissueToken(name: ObjectName): Promise<void>;
}

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string };
  readonly [field: string]: unknown;
}

/** An API that a release will remove, and that this API server has been asked for since it started. */
export interface DeprecatedApi {
  /** Like `storage.k8s.io/v1beta1 volumeattributesclasses`. */
  readonly name: string;
  /** Like `1.37`. */
  readonly removedIn: string;
  readonly calls: number;
}

export interface Watched {
  readonly nodes: Node;
  readonly pods: Pod;
  readonly budgets: Budget;
  readonly deployments: Deployment;
  readonly signingRequests: SigningRequest;
}

export type Watchable = keyof Watched;

export type OnChange<T> = (object: T, isDeleted: boolean) => void;

export interface Watch {
  /** False once it has broken. One that goes silent counts as broken within WATCH_TIMEOUT. */
  isOpen(): boolean;
  readonly close: Cancel;
}

/** Changes carry the object's UID, so they never hit another of the same name. Deleting a missing object succeeds. */
export interface Kubernetes extends Admission, SecretRotation {
  isReady(): Promise<boolean>;
  deprecatedApis(): Promise<DeprecatedApi[]>;
  nodes(labelSelector?: string): Promise<Node[]>;
  /** A Node that does not exist is left out. */
  nodesNamed(names: readonly string[]): Promise<Node[]>;
  patchNode(node: Node, patch: NodePatch): Promise<void>;
  deleteNode(node: Node): Promise<void>;
  /** Repeating a reason and a message only updates the time of the existing Event. */
  recordEvent(node: Pick<Node, 'name' | 'uid'>, event: NodeEvent): Promise<void>;
  podsOn(nodeNames: readonly string[]): Promise<Pod[]>;
  podsIn(namespace: string): Promise<Pod[]>;
  patchPod(pod: Pod, patch: PodPatch): Promise<void>;
  /** A Deployment that does not exist is left out. */
  deployments(names: readonly ObjectName[]): Promise<Deployment[]>;
  readyEndpoints(namespace: string): Promise<Endpoint[]>;
  /** The volumes bound to these claims, by the names in a Node's `volumesAttached`. */
  volumesOf(claims: readonly ObjectName[]): Promise<string[]>;
  budgets(): Promise<Budget[]>;
  /** Returns undefined when the eviction was accepted or the pod is gone. */
  evict(pod: Pod): Promise<Refusal | undefined>;
  deletePod(pod: Pod, gracePeriod: number): Promise<void>;
  signingRequests(): Promise<SigningRequest[]>;
  decide(request: SigningRequest, decision: 'Approved' | 'Denied', message: string): Promise<void>;
  deleteSigningRequest(request: SigningRequest): Promise<void>;
  secretsLabelled(namespace: string, key: string): Promise<SecretSummary[]>;
  readSecret(name: ObjectName): Promise<KubernetesSecret | undefined>;
  /** Creates or overwrites the Secret, and returns its UID. */
  writeSecret(secret: KubernetesSecret): Promise<string>;
  deleteSecret(name: ObjectName): Promise<void>;
  /** Reads ConfigMaps and RBAC objects, in the order given. A missing object is undefined. */
  read(manifests: readonly Manifest[]): Promise<(object | undefined)[]>;
  apply(manifest: Manifest): Promise<void>;
  /** A strategic merge patch of an object of a built-in kind. A missing object is not created. */
  amend(patch: Manifest): Promise<void>;
  /** Reports every change that follows its result, in order, for as long as it is open. */
  watch<Resource extends Watchable>(resource: Resource, onChange: OnChange<Watched[Resource]>): Promise<Watch>;
}

/** Whether an error's description shows that the API server is up and refused the request. */
export function isRefusal(description: string): boolean {
  return /Kubernetes answered 4\d\d:/.test(description);
}
