import { sql, type Selectable, type SelectQueryBuilder } from 'kysely'
import { parseJson } from '../../platform/json/parse.ts'
import { stringifyJson } from '../../platform/json/stringify.ts'
import type { JsonObject } from '../../platform/json/value.ts'
import type { InvocationKey } from '../../platform/postgres/invocation-tables.ts'
import { prepared } from '../../platform/postgres/prepared.ts'
import type { Tables } from '../../platform/postgres/tables.ts'
import type { Credential } from '../identity/caller.ts'
import type { Tenant } from '../tenants/tenant.ts'
import type { Binding } from './binding.ts'
import type { Database } from '../../platform/postgres/connect.ts'
import type { ToolCall } from './reply.ts'

const columns = [
  'tenant_id',
  'id',
  'principal',
  'agent',
  'tool',
  'action_class',
  'action',
  'action_hash',
  'particulars',
  'rule',
  'registry_version',
  'trace_id',
  'state',
  'dispatch',
  'reason',
  'approval_id',
  'dispatcher',
  'grant_id',
  'signed_grant',
  'round',
  'attempt',
  'withheld',
  'delivered',
  'result_digest',
  'created_at',
  'expires_at',
  'claimed_at',
  'finished_at',
  'probes',
] as const

/** A stored invocation, without the columns that can run to megabytes. `lapsed` is by the database's clock. */
export type Invocation = Pick<Selectable<Tables['invocations']>, (typeof columns)[number]> & {
  lapsed: boolean
}

export function selectInvocations(db: Database): SelectQueryBuilder<Tables, 'invocations', Invocation> {
  return db
    .selectFrom('invocations')
    .select(columns)
    .select(sql<boolean>`expires_at <= clock_timestamp()`.as('lapsed'))
}

/** For `.where(is(key))`, on any table whose rows belong to one invocation. */
export function is({ tenant_id, id, principal }: InvocationKey): ReturnType<typeof sql<boolean>> {
  return sql<boolean>`(tenant_id, id, principal) = (${tenant_id}, ${id}::uuid, ${principal})`
}

export function keyOf({ tenant_id, id, principal }: InvocationKey): InvocationKey {
  return { tenant_id, id, principal }
}

export function isUuid(text: unknown): text is string {
  return typeof text === 'string' && /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text)
}

/** What an invocation stores encrypted, besides its arguments. */
export interface Particulars {
  binding: Binding
  credential: Credential
  /** What the caller's client declared, and its trace keys, for a worker that dispatches in its stead. */
  capabilities: JsonObject
  meta: JsonObject
  /** What the agent wrote for the reviewer of an effect outside the gateway. */
  request?: { summary: string; evidence?: string }
  /** For a task's hold, and for each of its actions. */
  task?: TaskLink
}

/** What was reviewed, and the actions that its approval covers, in order. */
export interface TaskLink {
  binding: Binding
  actions: { invocation_id: string; tool: string; action_hash: string }[]
}

type Part =
  | 'particulars'
  | 'arguments'
  | 'grant'
  | 'kept'
  | 'receipt'
  | 'decision'
  | 'note'
  | 'title'
  | 'manifest'
  | 'output'
  | 'evidence'

/** A ciphertext opens only as the same part of the same invocation. */
export function seal(tenant: Tenant, key: InvocationKey, part: Part, plain: string | Buffer): Buffer {
  return tenant.cipher.seal(`${part} ${key.id} ${key.principal}`, plain)
}

export function unseal(tenant: Tenant, key: InvocationKey, part: Part, sealed: Buffer): Buffer {
  return tenant.cipher.open(`${part} ${key.id} ${key.principal}`, sealed)
}

export function sealJson(tenant: Tenant, key: InvocationKey, part: Part, value: object): Buffer {
  return seal(tenant, key, part, stringifyJson(value))
}

export function unsealJson<T>(tenant: Tenant, key: InvocationKey, part: Part, sealed: Buffer): T {
  return parseStored(unseal(tenant, key, part, sealed)) as T
}

/** What was stored had passed the depth limit of its day. */
export function parseStored(text: string | Buffer): JsonObject {
  return parseJson(text, Infinity) as JsonObject
}

export function particularsOf(tenant: Tenant, invocation: Invocation): Particulars {
  return unsealJson(tenant, invocation, 'particulars', invocation.particulars)
}

export async function argumentsOf(
  db: Database,
  tenant: Tenant,
  key: InvocationKey,
): Promise<ToolCall['arguments']> {
  const row = await db
    .selectFrom('invocations')
    .select('arguments')
    .where(is(key))
    .modifyEnd(prepared)
    .executeTakeFirstOrThrow()
  const text = unseal(tenant, key, 'arguments', row.arguments).toString()
  return { text, value: parseStored(text) }
}
