import { sql, type Kysely } from 'kysely'

/** So that reading a profile costs the same however long its history is. */
export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`
    create table trust_counts (
      tenant_id text not null references tenants on delete cascade,
      principal text not null,
      agent text not null,
      action_class text not null,
      kind text not null,
      events integer not null,
      unresolved integer not null,
      primary key (tenant_id, principal, agent, action_class, kind)
    );

    create function count_trust_event() returns trigger language plpgsql as $$
    begin
      insert into trust_counts as counted
      values (new.tenant_id, new.principal, new.agent, new.action_class, new.kind, (tg_op = 'INSERT')::integer,
        (new.resolved_at is null)::integer - (tg_op = 'UPDATE' and old.resolved_at is null)::integer)
      on conflict on constraint trust_counts_pkey do update
      set events = counted.events + excluded.events, unresolved = counted.unresolved + excluded.unresolved;
      return null;
    end $$;
    create trigger counted after insert or update on trust_events for each row execute function count_trust_event();

    insert into trust_counts
    select tenant_id, principal, agent, action_class, kind, count(*), count(*) filter (where resolved_at is null)
    from trust_events group by 1, 2, 3, 4, 5;
  `.execute(db)
}
