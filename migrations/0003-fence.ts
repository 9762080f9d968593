import { sql, type Kysely } from 'kysely'

export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`
    create function authority_lock(tenant_id text) returns bigint language sql immutable
      return hashtextextended('authority ' || tenant_id, 0);

    -- It changes when a standby is promoted, which may have lost claims.
    create function current_timeline() returns text language sql
      return left(pg_walfile_name(pg_current_wal_lsn()), 8);

    -- Whether an identical call with no id means this hold, rather than a new one.
    create function rejoinable(i invocations) returns boolean language sql stable
      return i.approval_id is not null and not i.delivered and (i.state <> 'denied' or i.expires_at > now());
  `.execute(db)
}
