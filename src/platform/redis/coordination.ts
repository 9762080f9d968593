/** What replicas share besides the record. All of it can be lost and rebuilt. */
export interface Coordination {
  counters: Counters
  leases: Leases
  mailbox: Mailbox
  notes: Notes
  /** False while the store cannot be reached. */
  readonly up: boolean
  close(): Promise<void>
}

export interface Quota {
  name: string
  limit: number
}

export interface Counters {
  /**
   * Counts one call against every quota. Each allows `limit` calls at once, and regains them evenly over a minute.
   * If one is used up, nothing is counted and that quota is the answer.
   * While the store is down, the replica counts on its own. No two tenants may share an array of quotas.
   */
  take<Q extends Quota>(tenant: string, quotas: Q[]): Promise<Q | undefined>
}

export interface Leases {
  /** Takes all of the keys or none. Taking them again under the same attempt succeeds. */
  take(tenant: string, keys: string[], attempt: string): Promise<boolean>
  release(tenant: string, keys: string[], attempt: string): Promise<void>
}

/** A message reaches the replicas that listen to its topic at that moment, or nobody. */
export interface Mailbox {
  /** Rejects with an `unavailable` refusal while the store is down. */
  send(tenant: string, topic: string, message: string): Promise<void>
  /** Resolves, to the function that stops listening, once messages are being heard. Never rejects. */
  listen(tenant: string, topic: string, hear: (message: string) => void): Promise<() => void>
}

/** Small values that expire. While the store is down, nothing is found and nothing is kept. */
export interface Notes {
  get(tenant: string, key: string): Promise<string | undefined>
  /** With `ifAbsent`, a value that is already there stays. Resolves to the value that now stands. */
  set(
    tenant: string,
    key: string,
    value: string,
    options: { ttlMs: number; ifAbsent?: boolean },
  ): Promise<string>
  delete(tenant: string, key: string): Promise<void>
}
