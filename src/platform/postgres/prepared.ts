import { hash } from 'node:crypto'
import { sql, type PostgresPool, type PostgresPoolClient } from 'kysely'
import type pg from 'pg'

const mark = '/* prepared */'

/**
 * For `.modifyEnd(prepared)`: each connection then plans the statement once, which for a lookup by key is most of its
 * cost. Its text must have few forms, and it must name its columns, or a migration that adds one would make it fail.
 */
export const prepared = sql.raw(mark)

/** The pool as Kysely sees it. Kysely cannot name a statement, so this names those that are marked. */
export function preparing(pool: pg.Pool): PostgresPool {
  return {
    options: pool.options,
    end: () => pool.end(),
    async connect() {
      const client = await pool.connect()
      const query = (text: string, values: unknown[]): Promise<pg.QueryResult> =>
        client.query({ text, values, ...(text.endsWith(mark) && { name: hash('sha256', text, 'base64') }) })
      // Its other form takes a cursor, which nothing here uses.
      return {
        query,
        release: (destroy?: boolean) => client.release(destroy),
      } as unknown as PostgresPoolClient
    },
  }
}
