import pg from 'pg'
import { batched } from '../../platform/batch.ts'
import { binaryArray } from '../../platform/postgres/binary.ts'
import type {
  DispatchState,
  InvocationKey,
  InvocationState,
} from '../../platform/postgres/invocation-tables.ts'

/** One invocation's part of a batch. What is long travels beside the JSON, which Postgres is slow to read. */
interface Entry<Fields> {
  fields: InvocationKey & { attempt: string } & Fields
  record: string
}

/** Its fields are those of the type `claim_entry` in the ledger's migration. */
export interface ClaimRequest extends Entry<{
  round: number
  authority_version: number
  outcome_due_ms: number
  mind_twins?: boolean
}> {
  particulars?: Buffer
  arguments?: Buffer
}

export interface ClaimAnswer {
  verdict: 'claimed' | 'stale' | 'spent' | 'lost' | 'twin' | 'failed_over'
  twin_id: string | null
}

export interface Settlement extends Entry<{
  state: InvocationState
  dispatch: DispatchState
  reason: string | undefined
  result_digest: string | undefined
  delivered: boolean
}> {
  kept: Buffer | undefined
}

export interface Settled {
  settled_state: InvocationState
  is_withheld: boolean
  /** The tenant's authority version at that moment. */
  authority: number
}

/** The two writes around a dispatch, group-committed, each with its audit record. */
export interface Ledger {
  claim(request: ClaimRequest): Promise<ClaimAnswer | undefined>
  /** Nothing, if that attempt is no longer awaiting its outcome. */
  settle(settlement: Settlement): Promise<Settled | undefined>
}

export function createLedger(pool: pg.Pool, replica: string): Ledger {
  function commit<Row extends Entry<unknown>, Answer>(
    name: string,
    bytesOf: (row: Row) => number,
    restOf: (rows: Row[]) => unknown[],
  ): (row: Row) => Promise<Answer | undefined> {
    /** Answers are matched by attempt, since one batch may hold two attempts at one invocation. */
    async function run(rows: Row[]): Promise<(Answer | undefined)[]> {
      const records = rows.map(({ record }) => record)
      const values = [
        JSON.stringify(rows.map(({ fields }) => fields)),
        binaryArray('text', records),
        ...restOf(rows),
      ]
      const text = `select * from ${name}(${values.map((_, index) => `$${index + 1}`).join(', ')})`
      const answered = await pool.query<Answer & { attempt_id: string }>({ name, text, values })
      const answers = new Map(answered.rows.map((answer) => [answer.attempt_id, answer]))
      return rows.map(({ fields }) => answers.get(fields.attempt))
    }
    const together = batched(run, bytesOf)
    return (row) =>
      together(row).catch(async (error: unknown) => {
        if (!rolledBackByOneRow(error)) throw error
        const [answer] = await run([row])
        return answer
      })
  }

  return {
    claim: commit(
      'claim_invocations',
      (request: ClaimRequest) => request.arguments?.length ?? 0,
      (requests) => [column(requests, 'particulars'), column(requests, 'arguments'), replica],
    ),
    settle: commit(
      'settle_invocations',
      (settlement: Settlement) => settlement.kept?.length ?? 0,
      (settlements) => [column(settlements, 'kept')],
    ),
  }
}

function column<Name extends string>(rows: { [name in Name]?: Buffer | undefined }[], name: Name): Buffer {
  return binaryArray(
    'bytea',
    rows.map((row) => row[name]),
  )
}

/** Bad data, a constraint, a deadlock or a size: nothing committed, and the other rows deserve their own try. */
function rolledBackByOneRow(error: unknown): boolean {
  return error instanceof pg.DatabaseError && /^(22|23|40P01|54)/.test(error.code ?? '')
}
