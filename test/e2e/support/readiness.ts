export function isReady(object) {
  return object.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') === true;
}

export function isServing(pod) {
  return isReady(pod) && !pod.metadata.deletionTimestamp;
}
