import type { ColumnType, Generated } from 'kysely'

export const invocationStates = [
  'held',
  'approved',
  'reserved',
  'awaiting_input',
  'accepted',
  'rejected',
  'unknown',
  'denied',
  'revoked',
  'expired',
] as const
export type InvocationState = (typeof invocationStates)[number]

export const dispatchStates = ['not_attempted', 'attempt_uncertain', 'attempted'] as const
export type DispatchState = (typeof dispatchStates)[number]

/** An id is single-use for its principal, so two principals may choose the same one. */
export interface InvocationKey {
  tenant_id: string
  id: string
  principal: string
}

interface Invocations extends InvocationKey {
  agent: string
  tool: string
  action_class: string
  /** A digest of the tool and its arguments, which identical calls share. */
  action: string
  action_hash: string
  /** Encrypted: the binding and the caller's claims. */
  particulars: Buffer
  /** Encrypted: the caller's own bytes. */
  arguments: Buffer
  rule: string | null
  registry_version: number
  trace_id: string | null
  state: InvocationState
  dispatch: Generated<DispatchState>
  /** Why it is in this state, in our own words. */
  reason: string | null
  approval_id: string | null
  /**
   * Who acts on the grant. `handle` is a worker, with the caller following by a task handle.
   * `task` is the hold of a task, which is never sent, and `action` one that only its task's runner sends.
   */
  dispatcher: Generated<'caller' | 'worker' | 'handle' | 'executor' | 'task' | 'action'>
  grant_id: string | null
  /** Encrypted, because it names the target. */
  signed_grant: Buffer | null
  /** The Postgres timeline on which it became ready for its next claim. */
  timeline: string | null
  /** How many rounds have been claimed. */
  round: Generated<number>
  attempt: string | null
  /** The replica on which a caller awaits the outcome. */
  replica: string | null
  /** A revocation came too late to stop the dispatch. */
  withheld: Generated<boolean>
  /** The caller has learnt how it ended, or there is nothing to learn. */
  delivered: Generated<boolean>
  result_digest: string | null
  /** Encrypted: the upstream's result or question, for the owner's next resume. */
  kept: Buffer | null
  kept_until: Date | null
  created_at: Generated<Date>
  expires_at: Date
  claimed_at: Date | null
  finished_at: Date | null
  /** When a worker must look at it next: to expire it, dispatch it, give it up as unknown or sign its receipt. */
  due_at: Date | null
  probes: Generated<number>
  probe_at: Date | null
}

export interface InvocationTables {
  invocations: Invocations
  /** The spent ids. Nothing empties this table. */
  claims: InvocationKey & { round: number; attempt: string; claimed_at: Generated<Date> }
  receipts: InvocationKey & { agent: string; jws: Buffer; issued_at: Generated<Date> }
  approvals: {
    tenant_id: string
    id: string
    digest: string
    requirement: ColumnType<
      { reviewers: string[]; quorum: number; distinct: boolean; passkey: boolean },
      string,
      never
    >
    requester: string
    created_at: Generated<Date>
  }
  decisions: {
    tenant_id: string
    approval_id: string
    reviewer: string
    verdict: 'approved' | 'denied'
    /** Encrypted: the reviewer's claims and their reason. */
    evidence: Buffer
    decided_at: Generated<Date>
  }
  findings: InvocationKey & {
    finding: 'effect_found' | 'effect_not_found' | 'ambiguous'
    /** `probe`, `gateway`, or the principal of a reviewer. */
    source: string
    note: Buffer | null
    found_at: Generated<Date>
  }
  trust_events: InvocationKey & {
    agent: string
    action_class: string
    kind: 'approved' | 'denied' | 'harmful'
    note: Buffer | null
    at: Generated<Date>
    resolved_at: Date | null
  }
  /** Kept by a trigger on `trust_events`. */
  trust_counts: {
    tenant_id: string
    principal: string
    agent: string
    action_class: string
    kind: 'approved' | 'denied' | 'harmful'
    events: number
    unresolved: number
  }
  trust_charges: {
    tenant_id: string
    principal: string
    agent: string
    action_class: string
    charged_at: Date[]
  }
}
