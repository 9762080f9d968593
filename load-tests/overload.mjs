// One tenant overloads a replica while another calls it steadily. See docs/reliability.md.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { Argument, program } from 'commander'
import { interruption } from '../dist/src/app/dev/interruption.js'
import { findFreePort } from '../dist/src/app/dev/ports.js'
import { findRedis, startRedis } from '../dist/src/app/dev/redis.js'
import { Client } from '../dist/src/interfaces/cli/client.js'
import { createTenant, main, startDatabase } from './deployment.mjs'
import { upTo } from './options.mjs'
import { abuses, BUFFER_BYTES, clientOf, steadily } from './overload-abuses.mjs'
import { cpuOf, residentMegabytesOf, splitCores, startNode, startScript } from './processes.mjs'

const CALLS_PER_SECOND = 300
const MOST_SLOWDOWN = 3
const MOST_GROWTH_MB = 256
const ONSET_MS = 15_000

const { seconds, memory } = program
  .name('npm run overload --')
  .addArgument(
    new Argument('[scenarios...]', 'run only these')
      .choices(Object.keys(abuses))
      .default(Object.keys(abuses), 'all'),
  )
  .option('--seconds <seconds>', 'length of each scenario', upTo(600), 30)
  .option('--memory', 'cap the heap, and judge memory in place of latency')
  .parse()
  .opts()
const [names] = program.processedArgs

await using teardown = new AsyncDisposableStack()
const defer = (step) => teardown.defer(step)
await Promise.race([run(), interruption().then(() => Promise.reject(new Error('Interrupted.')))])

async function run() {
  const gateway = await deploy()
  const neighbour = await gateway.addTenant('neighbour', {})
  const targets = await Promise.all(names.map((name) => gateway.addTenant(name, abuses[name])))
  const watch = watcher(gateway.pid, neighbour)
  await watch(sleep(3000), 5 * CALLS_PER_SECOND)
  const quiet = await watch(sleep(seconds * 1000))

  const rows = { Quiet: figuresOf(quiet, quiet) }
  const misses = quiet.failed > 0 ? ['Calls failed with no overload.'] : []
  for (const [index, name] of names.entries()) {
    const { title, mostGrowthMb = MOST_GROWTH_MB } = abuses[name]
    const { onset, steady, tally, grownMb } = await abuse(name, targets[index], watch, gateway.pid)
    rows[title] = {
      ...figuresOf(steady, quiet),
      'worst at onset ms': round(onset.worst),
      'MB more': Math.round(grownMb),
      answered: tally.answered,
      shed: tally.shed,
    }
    const faults = [
      tally.shed === 0 && 'nothing was shed',
      tally.wrong.length > 0 &&
        `${tally.wrong.length} refusals were not 429 or 503 with Retry-After (${[...new Set(tally.wrong)].join(', ')})`,
      onset.failed + steady.failed > 0 && "some of the neighbour's calls failed",
      !memory &&
        steady.p99 > MOST_SLOWDOWN * quiet.p99 &&
        `the neighbour's p99 passed ${MOST_SLOWDOWN} times its quiet value`,
      memory && grownMb > mostGrowthMb && `memory grew by more than ${mostGrowthMb} MB`,
      memory &&
        steady.peakMb - quiet.peakMb > MOST_GROWTH_MB &&
        `memory is more than ${MOST_GROWTH_MB} MB above its quiet peak`,
    ]
    misses.push(...faults.filter(Boolean).map((fault) => `${title}: ${fault}.`))
  }
  console.table(rows)
  console.log(misses.join('\n') || 'Every check holds.')
  console.log(`Not judged: ${memory ? 'latency' : 'the onset, and memory (use --memory)'}.`)
  process.exitCode = misses.length > 0 ? 1 : 0
}

/** One replica on a core of its own. */
async function deploy() {
  const core = splitCores()
  const upstream = await startScript(new URL('upstream.mjs', import.meta.url), { defer })
  const database = await startDatabase(defer)
  const redis = await startRedis(findRedis())
  defer(() => redis.stop())
  const env = {
    ...database.env,
    REDIS_URL: redis.url,
    COUNTERSIGN_LIMIT_TENANT_BUFFER_BYTES: BUFFER_BYTES,
    OTEL_EXPORTER_PROMETHEUS_PORT: await findFreePort(),
  }
  // With no cap, garbage that was merely not collected yet would count as growth. With one, V8 collects so often that
  // its pauses are the p99. So memory and latency are judged in separate runs.
  const flags = memory ? [`--max-old-space-size=${MOST_GROWTH_MB}`] : []
  const pid = await startNode([...flags, main, 'serve'], {
    env,
    core,
    port: database.port,
    defer,
  })
  const operator = new Client(`${env.COUNTERSIGN_PUBLIC_URL}/operator/v1`, env.COUNTERSIGN_OPERATOR_TOKEN)

  async function addTenant(id, { quotas, tool, rules = [] }) {
    const tools = { read: { class: 'read.context', ...tool }, large: { class: 'read.context' } }
    const tenant = await createTenant(env, id, {
      routes: { load: { url: `${upstream.origin}/mcp`, tools } },
      rules,
    })
    if (quotas) await operator.post(`/tenants/${id}/quotas`, quotas)
    return { url: `${tenant.url}/routes/load/mcp`, token: await tenant.mint({ subject: 'agent' }) }
  }
  return { pid, addTenant }
}

/** Gives the function that has the neighbour call until a promise settles, and says how that went. */
function watcher(pid, neighbour) {
  let failed
  const { call } = clientOf(
    neighbour,
    (_status, _headers, text) => void (failed += text.includes('"text":"steady"') ? 0 : 1),
  )
  return async (ended, perSecond = CALLS_PER_SECOND) => {
    let [goesOn, peakMb] = [true, 0]
    failed = 0
    void ended.then(() => (goesOn = false))
    const sampling = setInterval(() => (peakMb = Math.max(peakMb, residentMegabytesOf(pid))), 100)
    const [cpu, start] = [cpuOf(pid), performance.now()]
    const times = await steadily(
      perSecond,
      () => goesOn,
      async () => {
        const sentAt = performance.now()
        await call('read', '{"text":"steady"}')
        return performance.now() - sentAt
      },
    )
    clearInterval(sampling)
    const busy = (cpuOf(pid) - cpu) / 1000 / (performance.now() - start)
    const sorted = Float64Array.from(times).sort()
    const at = (share) => sorted[Math.floor(share * (sorted.length - 1))] ?? 0
    return { p50: at(0.5), p99: at(0.99), worst: at(1), failed, peakMb, busy }
  }
}

/** The onset lasts until a second after the first refusal: until then the tenant is within its allowance. */
async function abuse(name, target, watch, pid) {
  const beforeMb = residentMegabytesOf(pid)
  const until = Date.now() + ONSET_MS + (seconds + 5) * 1000
  const child = fork(new URL('overload-abuses.mjs', import.meta.url), [name], {
    env: { TARGET: JSON.stringify({ ...target, until }) },
    // It stands for another machine, so it gets the stores' core only while they leave it idle.
    execPath: '/usr/bin/chrt',
    execArgv: ['--idle', '0', process.execPath],
  })
  defer(() => child.kill())
  const shedding = Promise.race([once(child, 'message'), sleep(ONSET_MS, undefined, { ref: false })])
  const onset = await watch(shedding.then(() => sleep(1000)))
  const steady = await watch(sleep(seconds * 1000))
  child.send('report')
  const [tally] = await once(child, 'message')
  return { onset, steady, tally, grownMb: Math.max(onset.peakMb, steady.peakMb) - beforeMb }
}

function figuresOf({ p50, p99, busy }, quiet) {
  return {
    'p50 ms': round(p50),
    'p99 ms': round(p99),
    '× quiet': round(p99 / quiet.p99),
    'CPU %': Math.round(100 * busy),
  }
}

function round(value) {
  return Math.round(value * 10) / 10
}
