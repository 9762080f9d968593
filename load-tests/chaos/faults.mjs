import { setTimeout as sleep } from 'node:timers/promises'
import { Redis } from 'ioredis'

async function tellRedis(url, ...command) {
  const redis = new Redis(url, { lazyConnect: true, retryStrategy: null }).on('error', () => {})
  try {
    await redis.connect()
    await redis.call(...command)
  } finally {
    redis.disconnect()
  }
}

export const flushRedis = ({ redisUrl }) => tellRedis(redisUrl, 'FLUSHALL')

const faults = {
  'a process killed': ({ processes }, random) => random.pick(processes).child.kill('SIGKILL'),
  // Some pauses outlast a claim's send-by deadline and a job's lock.
  'a process paused'({ processes }, random, pending) {
    const { child } = random.pick(processes)
    child.kill('SIGSTOP')
    pending.push(sleep(random.pick([300, 2_000, 6_000, 18_000])).then(() => child.kill('SIGCONT')))
  },
  'Redis flushed': flushRedis,
  async 'Redis restored from an older snapshot'({ redis, redisUrl }) {
    await tellRedis(redisUrl, 'SAVE')
    await sleep(1_000)
    await redis.restart()
  },
  'Redis restarted': ({ redis }) => redis.restart(),
  // When one backend is killed, Postgres ends them all and recovers from its log.
  async 'Postgres crashed'({ database }) {
    const [{ pid }] = await database.query('select pg_backend_pid() as pid')
    process.kill(pid, 'SIGKILL')
  },
  'Postgres replies dropped': ({ relays }, random) => relays[0].drop(1 + random.below(8)),
  'Redis replies dropped': ({ relays }, random) => relays[1].drop(1 + random.below(8)),
}

/** Goes through the faults in a new order each time, until `done` says so. `counts` says how often each was caused. */
export async function causeFaults(fleet, random, { everyMs, counts, done }) {
  for (const name of Object.keys(faults)) counts[name] = 0
  const pending = []
  for (let queue = []; !done(); await sleep(everyMs * (0.5 + random.next()))) {
    if (queue.length === 0) queue = Object.keys(faults)
    const [name] = queue.splice(random.below(queue.length), 1)
    // One fault can find its target still down from another.
    await Promise.resolve(faults[name](fleet, random, pending)).then(
      () => counts[name]++,
      () => {},
    )
  }
  await Promise.all(pending)
  for (const relay of fleet.relays) relay.drop(0)
}

/** For showing that the checker can fail: every claim is then said to have won. */
export function breakClaim({ database }) {
  return database.query(`
    alter function claim_invocations rename to honest_claim;
    create function claim_invocations(json, text[], bytea[], bytea[], text)
    returns table (attempt_id uuid, verdict text, twin_id uuid)
    language sql as $$ select pg_sleep(0.05); select attempt_id, 'claimed', twin_id from honest_claim($1, $2, $3, $4, $5) $$`)
}
