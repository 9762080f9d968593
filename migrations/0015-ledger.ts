import { sql, type Kysely } from 'kysely'

/** The claim and the outcome are functions, so that a whole batch costs one round trip and one commit. */
export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`
    create type claim_entry as (
      tenant_id text, id uuid, principal text, round integer, attempt uuid, authority_version integer,
      outcome_due_ms integer,
      -- Only for an invocation that was never held, and so is stored by its first claim.
      agent text, tool text, action_class text, action text, action_hash text, rule text,
      registry_version integer, trace_id text, expires_at timestamptz, mind_twins boolean
    );

    -- The planner settings keep a plan that was cached while the tables were empty from scanning them.
    create function claim_invocations(batch json, records text[], particulars_of bytea[], arguments_of bytea[], claimant text)
    returns table (attempt_id uuid, verdict text, twin_id uuid)
    language plpgsql set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
      set enable_mergejoin = off set jit = off set plan_cache_mode = force_generic_plan as $$
    declare
      asked claim_entry[] := array(select r from json_populate_recordset(null::claim_entry, batch) r);
    begin
      -- Locks are taken in sorted order, or batches from two replicas would deadlock.
      perform pg_advisory_xact_lock_shared(lock)
        from (select distinct authority_lock(tenant_id) as lock from unnest(asked) order by 1) locks;
      perform from unnest(asked) a join invocations i using (tenant_id, id, principal)
        where a.tool is null and i.state in ('approved', 'awaiting_input')
        order by tenant_id, id, principal for update of i;

      -- A new statement, so it sees every authority change that committed while the lock was awaited.
      return query
      with twinned as materialized (
        select a.*, case when a.mind_twins then (
          select t.id from invocations t
          where (t.tenant_id, t.action, t.principal, t.agent) = (a.tenant_id, a.action, a.principal, a.agent)
            and (not t.delivered or t.state = 'unknown')
            and case
              when rejoinable(t) then true
              -- Still under way, but its caller has left or its replica has died.
              when t.state = 'reserved' then t.replica is null or (t.replica <> claimant and t.replica not in (
                select application_name from pg_stat_activity where application_name is not null))
              else t.dispatch <> 'not_attempted' and t.finished_at > now() - interval '1 hour'
            end
          limit 1) end as twin
        from unnest(asked) with ordinality a
      ), judged as materialized (
        select a.*, clock_timestamp() + a.outcome_due_ms * interval '1 ms' as outcome_due, case
          when a.authority_version is distinct from (select authority_version from tenants t where t.id = a.tenant_id)
            then 'stale'
          when (select true from claims c
                where (c.tenant_id, c.id, c.principal, c.round) = (a.tenant_id, a.id, a.principal, a.round))
            then 'spent'
          when a.twin is not null then 'twin'
          when a.tool is null then (
            select case
              when i.expires_at <= clock_timestamp() then 'lost'
              when i.timeline <> current_timeline() then 'failed_over'
            end from invocations i where (i.tenant_id, i.id, i.principal) = (a.tenant_id, a.id, a.principal))
        end as objection
        from twinned a
      ), created as (
        insert into invocations (
          tenant_id, id, principal, agent, tool, action_class, action, action_hash, particulars, arguments,
          rule, registry_version, trace_id, expires_at, state, dispatch, round, attempt, replica, claimed_at, due_at)
        select tenant_id, id, principal, agent, tool, action_class, action, action_hash,
          particulars_of[ordinality], arguments_of[ordinality], rule, registry_version, trace_id, expires_at,
          'reserved', 'attempt_uncertain', round, attempt, claimant, clock_timestamp(), outcome_due
        from judged where objection is null and tool is not null
        order by tenant_id, id, principal
        on conflict do nothing returning attempt
      ), reserved as (
        update invocations i
        set state = 'reserved', dispatch = 'attempt_uncertain', round = j.round, attempt = j.attempt,
          replica = claimant, claimed_at = clock_timestamp(), due_at = j.outcome_due,
          kept = null, kept_until = null
        from judged j
        where j.objection is null and j.tool is null
          and (i.tenant_id, i.id, i.principal, i.round) = (j.tenant_id, j.id, j.principal, j.round - 1)
          and i.state in ('approved', 'awaiting_input')
        returning i.attempt
      ), decided as materialized (
        select j.*, j.attempt in (select attempt from created union all select attempt from reserved) as won
        from judged j
      ), fenced as (
        insert into claims (tenant_id, id, principal, round, attempt)
        select tenant_id, id, principal, round, attempt from decided where won
      ), audited as (
        insert into audit_pending (tenant_id, record) select tenant_id, records[ordinality] from decided where won
      )
      select attempt, case when won then 'claimed' else coalesce(objection, 'lost') end, twin from decided;
    end $$;

    -- Planned each time: a plan from when the table was small would scan all of it for the reserved rows.
    create function settle_invocations(batch json, records text[], kept_of bytea[])
    returns table (attempt_id uuid, settled_state text, is_withheld boolean, authority integer)
    language plpgsql set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
      set enable_mergejoin = off set jit = off set plan_cache_mode = force_custom_plan as $$
    begin
      return query
      with settled as (
        update invocations i
        set state = case when o.asks and i.withheld then 'revoked' else o.state end,
          dispatch = o.dispatch, reason = o.reason, result_digest = o.result_digest,
          delivered = o.delivered or (o.asks and i.withheld),
          kept = case when not i.withheld then kept_of[o.ordinality] end,
          kept_until = case when kept_of[o.ordinality] is not null and not i.withheld then greatest(
            now() + interval '15 minutes',
            case when o.asks then i.expires_at when i.dispatcher = 'handle' then i.expires_at + interval '1 hour' end
          ) end,
          timeline = case when o.asks then current_timeline() else i.timeline end,
          finished_at = case when not o.asks or i.withheld then clock_timestamp() end,
          due_at = case when o.asks and not i.withheld then i.expires_at else now() end
        from (
          select *, state = 'awaiting_input' as asks from rows from (json_to_recordset(batch) as (
            tenant_id text, id uuid, principal text, attempt uuid, state text, dispatch text, reason text,
            result_digest text, delivered boolean)) with ordinality
        ) o
        where (i.tenant_id, i.id, i.principal, i.attempt) = (o.tenant_id, o.id, o.principal, o.attempt)
          and i.state = 'reserved'
        returning i.tenant_id, i.attempt, i.state, i.withheld, records[o.ordinality] as record
      ), audited as (
        insert into audit_pending (tenant_id, record) select tenant_id, record from settled
      )
      select s.attempt, s.state, s.withheld, (select authority_version from tenants t where t.id = s.tenant_id)
      from settled s;
    end $$;
  `.execute(db)
}
