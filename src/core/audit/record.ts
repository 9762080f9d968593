import type { Json } from '../../platform/json/value.ts'
import type { Database } from '../../platform/postgres/connect.ts'
import type { Write } from '../../platform/postgres/together.ts'
import type { Caller } from '../identity/caller.ts'

/** Names, ids and digests only: never an argument, a result or a token. */
export interface AuditEvent {
  /** `noun.verb`, such as `call.passed`, `invocation.held` or `registry.applied`. */
  kind: string
  principal?: string
  agent?: string
  tool?: string
  invocation_id?: string
  [detail: string]: Json | undefined
}

export function actorOf(caller: Caller): { principal: string; agent: string } {
  return { principal: caller.principal, agent: caller.agent }
}

/** Formatting a time costs twice what the rest of a record does, and many records share a millisecond. */
let latest = { ms: 0, at: '' }

/** The text that is stored and later sealed. JSON escapes the characters that Postgres cannot store. */
export function recordOf(event: AuditEvent): string {
  const ms = Date.now()
  if (ms !== latest.ms) latest = { ms, at: new Date(ms).toISOString() }
  return JSON.stringify({ at: latest.at, ...event })
}

/** Commits or rolls back with the transaction that made the change. */
export async function auditIn(trx: Database, tenantId: string, ...events: AuditEvent[]): Promise<void> {
  if (events.length > 0) await auditing(trx, tenantId, ...events).execute()
}

/** The statement of `auditIn`. */
export function auditing(trx: Database, tenantId: string, ...events: AuditEvent[]): Write {
  return trx
    .insertInto('audit_pending')
    .values(events.map((event) => ({ tenant_id: tenantId, record: recordOf(event) })))
}
