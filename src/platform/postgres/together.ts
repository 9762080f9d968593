import { sql, type OperationNodeSource } from 'kysely'
import type { Database } from './connect.ts'
import { prepared } from './prepared.ts'

/** An insert, update or delete that has been built, and not yet run. */
export interface Write extends OperationNodeSource {
  execute(): Promise<unknown>
}

/** Runs writes as one prepared statement. None sees what another does, and no two may touch the same row. */
export async function together(db: Database, ...writes: Write[]): Promise<void> {
  const named = writes.map((write, index) => sql`${sql.id(`write_${index}`)} as (${write})`)
  await sql`with ${sql.join(named)} select ${prepared}`.execute(db)
}
