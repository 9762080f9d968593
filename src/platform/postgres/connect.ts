import { Socket } from 'node:net'
import { Kysely, PostgresDialect } from 'kysely'
import pg from 'pg'
import type { Logger } from 'pino'
import { preparing } from './prepared.ts'
import type { Tables } from './tables.ts'

/** The database, or a transaction on it. */
export type Database = Kysely<Tables>

export interface Postgres {
  db: Database
  /** For the batches that every call waits on, which go without Kysely. */
  pool: pg.Pool
}

/** `name` identifies this process in `pg_stat_activity`, which is how other replicas know that it is alive. */
export function connectPostgres(url: string, name: string, log: Logger): Postgres {
  const pool = new pg.Pool({
    connectionString: url,
    application_name: name,
    max: 16,
    min: 1,
    keepAlive: true,
    connectionTimeoutMillis: 5_000,
    stream: impatientSocket,
    // A paused process must not keep a tenant's authority lock.
    idle_in_transaction_session_timeout: 30_000,
  })
  pool.on('error', (error) => log.warn({ err: error }, 'an idle Postgres connection failed'))
  // The statement in progress reports the failure; unheard, the client's own event would end the process.
  pool.on('connect', (client) => client.on('error', () => {}))
  return { db: new Kysely<Tables>({ dialect: new PostgresDialect({ pool: preparing(pool) }) }), pool }
}

/**
 * In place of `query_timeout`, which can hand a connection that is still waiting to the next statement, and keeps each
 * statement's values in memory until a full collection.
 */
function impatientSocket(): Socket {
  const socket = new Socket()
  return socket.setTimeout(30_000, () =>
    socket.destroy(new Error('Connection terminated after 30 s of silence')),
  )
}
