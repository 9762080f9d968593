import { randomUUIDv7 } from 'node:crypto'
import { sql } from 'kysely'
import type { Database } from '../../platform/postgres/connect.ts'
import type { InvocationKey } from '../../platform/postgres/invocation-tables.ts'
import { redisIsDown } from '../../platform/redis/link.ts'
import { Refusal } from '../../platform/refusals.ts'
import { auditIn } from '../audit/record.ts'
import type { Core } from '../core.ts'
import type { Requirement } from '../policy/decision.ts'
import { requireRecovered } from '../tenants/recovered.ts'
import type { Draft } from './draft.ts'
import type { Invocation } from './invocation.ts'
import { aboutOf } from './status.ts'

interface Grounds {
  requirement: Requirement
  dispatcher: Invocation['dispatcher']
  reason: string
  /** Asked under `lockHolds`. */
  onlyIf?: (trx: Database) => Promise<boolean>
}

/** Stores the draft for review, or finds the held twin that it repeats. Nothing, if its id is taken. */
export async function hold(core: Core, draft: Draft, grounds: Grounds): Promise<{ id: string } | undefined> {
  if (!core.coordination.up) throw redisIsDown()
  const tenant = await core.tenants.get(draft.row.tenant_id)
  requireRecovered(tenant)
  const { row } = draft
  return core.db.transaction().execute(async (trx) => {
    await lockHolds(trx, row)
    if (grounds.onlyIf && !(await grounds.onlyIf(trx))) return undefined
    const twin = draft.mindTwins ? await heldTwin(trx, draft) : undefined
    if (twin) return twin

    const { requirement, dispatcher, reason } = grounds
    const held = { ...row, approval_id: randomUUIDv7() }
    const stored = await trx
      .insertInto('invocations')
      .values({ ...held, state: 'held', dispatcher, reason, due_at: row.expires_at })
      .onConflict((conflict) => conflict.doNothing())
      .returning('id')
      .executeTakeFirst()
    if (!stored) return undefined
    await requireRoom(trx, draft, tenant.limits.open_holds)
    await trx
      .insertInto('approvals')
      .values({
        tenant_id: row.tenant_id,
        id: held.approval_id,
        digest: row.action_hash,
        requirement: JSON.stringify(requirement),
        requester: row.principal,
      })
      .execute()
    await auditIn(trx, row.tenant_id, {
      kind: 'invocation.held',
      ...aboutOf(held),
      class: row.action_class,
      rule: row.rule ?? undefined,
      registry_version: row.registry_version,
      reason,
    })
    return stored
  })
}

/** One at a time for a principal, so that racing retries share a hold and the limit is exact. */
export async function lockHolds(trx: Database, { tenant_id, principal }: InvocationKey): Promise<void> {
  await sql`select pg_advisory_xact_lock(hashtextextended(${`holds ${tenant_id} ${principal}`}, 0))`.execute(
    trx,
  )
}

function heldTwin(trx: Database, { row }: Draft): Promise<{ id: string } | undefined> {
  return trx
    .selectFrom('invocations')
    .select('id')
    .where((is) =>
      is.and({ tenant_id: row.tenant_id, action: row.action, principal: row.principal, agent: row.agent }),
    )
    .where(
      sql<boolean>`rejoinable(invocations) and (state not in ('held', 'approved', 'awaiting_input') or expires_at > now())`,
    )
    .limit(1)
    .executeTakeFirst()
}

async function requireRoom(trx: Database, { row }: Draft, limit: number): Promise<void> {
  const { open } = await trx
    .selectFrom('invocations')
    .select(sql<number>`count(*)::integer`.as('open'))
    .where((is) => is.and({ tenant_id: row.tenant_id, principal: row.principal, state: 'held' }))
    .where('expires_at', '>', sql<Date>`now()`)
    .executeTakeFirstOrThrow()
  if (open > limit) {
    throw new Refusal(
      'too_many_holds',
      `The limit open_holds (${limit}) is reached, and this call was not executed.`,
    )
  }
}
