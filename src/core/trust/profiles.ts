import { sql } from 'kysely'
import type { Database } from '../../platform/postgres/connect.ts'
import { prepared } from '../../platform/postgres/prepared.ts'
import type { Core } from '../core.ts'
import type { Access } from '../identity/caller.ts'
import { requireRole } from '../identity/require.ts'
import { standingOf, type Standing, type TrustRecord } from './tier.ts'

export interface ProfileKey {
  principal: string
  agent: string
  action_class: string
}

export type Profile = ProfileKey & TrustRecord & Standing

type Filter = { [Key in keyof ProfileKey]?: string | undefined }

const blank: TrustRecord = {
  approved: 0,
  denied: 0,
  harmful: 0,
  unresolved_reports: 0,
  negatives_in_last_20: 0,
}

export async function profilesOf(db: Database, tenantId: string, filter: Filter): Promise<Profile[]> {
  const total = (column: string, kind: string): ReturnType<typeof sql<number>> =>
    sql`coalesce(sum(${sql.ref(column)}) filter (where kind = ${sql.lit(kind)}), 0)::integer`
  const records = await db
    .selectFrom('trust_counts as e')
    .select(['principal', 'agent', 'action_class'])
    .select([
      total('events', 'approved').as('approved'),
      total('events', 'denied').as('denied'),
      total('events', 'harmful').as('harmful'),
      total('unresolved', 'harmful').as('unresolved_reports'),
      sql<number>`(select (count(*) filter (where kind <> 'approved'))::integer from (
        select kind from trust_events
        where (tenant_id, principal, agent, action_class) = (${tenantId}, e.principal, e.agent, e.action_class)
        order by at desc limit 20) latest)`.as('negatives_in_last_20'),
    ])
    .where((is) =>
      is.and({
        tenant_id: tenantId,
        principal: filter.principal,
        agent: filter.agent,
        action_class: filter.action_class,
      }),
    )
    .groupBy(['principal', 'agent', 'action_class'])
    .orderBy(sql`principal, agent, action_class`)
    .modifyEnd(prepared)
    .execute()
  return records.map((record) => ({ ...record, ...standingOf(record) }))
}

export async function profileOf(
  db: Database,
  tenantId: string,
  { principal, agent, action_class }: ProfileKey,
): Promise<Profile> {
  const [profile] = await profilesOf(db, tenantId, { principal, agent, action_class })
  return profile ?? { principal, agent, action_class, ...blank, ...standingOf(blank) }
}

export function listProfiles(core: Core, access: Access, filter: Filter): Promise<Profile[]> {
  requireRole(access, 'admin', 'reviewer', 'auditor')
  return profilesOf(core.db, access.tenant.id, filter)
}
