import { cpus } from 'node:os'
import { Option, program } from 'commander'
import { interruption } from '../dist/src/app/dev/interruption.js'
import { measure } from './measure.mjs'
import { upTo } from './options.mjs'
import { splitCores, startScript } from './processes.mjs'
import { countersign } from './proxies/countersign.mjs'
import { peers } from './proxies/peers.mjs'
import { report } from './report.mjs'
import { workloads } from './workloads.mjs'

/**
 * `start({ upstreamUrl, workload, core, defer })` runs a proxy on `core` and returns `{ callers, pid }`, and optionally
 * the `dialect` that it speaks, the pids of what runs `beside` it, and `verify(replies)`.
 */
const proxies = [countersign, ...peers]

const options = program
  .name('npm run bench --')
  .addOption(choice('--proxy <names...>', proxies))
  .addOption(choice('--workload <names...>', workloads))
  .option('--connections <count>', 'concurrent callers', upTo(10_000), 64)
  .option('--seconds <seconds>', 'length of each measurement', upTo(3_600), 8)
  .option('--warmup <seconds>', 'load before each measurement', upTo(3_600), 8)
  .option(
    '--rounds <count>',
    "measure the workloads and proxies in turn this often, and report each one's median round",
    upTo(99),
    1,
  )
  .option('--profile <folder>', "write the gateway's CPU profiles there")
  .option('--json', 'print one JSON document')
  .parse()
  .opts()

const core = splitCores()
const interrupted = interruption().then(() => new Error('Interrupted.'))
const machine = `${cpus()[0].model}, Node ${process.versions.node}, ${options.connections} connections, ${options.seconds} s`
const results = {}
if (!options.json) console.log(`${machine}. Every reply is checked.\n`)

const plan = workloads
  .filter(({ name }) => options.workload.includes(name))
  .map((workload) => {
    const runners = (workload.baseline ? [countersign] : proxies).filter(({ name }) =>
      options.proxy.includes(name),
    )
    if (runners.length === 0) console.error(`Skipped "${workload.name}", which runs on Countersign alone.`)
    return { workload, rounds: new Map(runners.map((proxy) => [proxy, []])) }
  })
  .filter(({ rounds }) => rounds.size > 0)

// All that is compared takes turns, so that a slow spell of the machine falls on each alike.
for (let round = 1; round <= options.rounds; round++) {
  for (const { workload, rounds } of plan) {
    for (const [proxy, measured] of rounds) measured.push(await run(proxy, workload))
    if (round < options.rounds) continue
    results[workload.name] = Array.from(rounds, ([{ name, title, isLimit }, measured]) => ({
      proxy: name,
      title,
      isLimit,
      ...measured.toSorted((a, b) => a.calls_per_second - b.calls_per_second)[(measured.length - 1) >> 1],
    }))
    if (!options.json) console.log(report(workload, results))
  }
}
if (options.json) console.log(JSON.stringify({ machine, results }))

/** Everything starts afresh, so that no measurement pays for the one before. */
async function run(proxy, workload) {
  await using teardown = new AsyncDisposableStack()
  const defer = (step) => teardown.defer(step)
  const upstream = await startScript(new URL('upstream.mjs', import.meta.url), {
    env: workload.upstream,
    defer,
  })
  const target = await proxy.start({
    upstreamUrl: `${upstream.origin}/mcp`,
    workload,
    core,
    defer,
    profile: options.profile,
  })
  const result = await Promise.race([measure(target, workload, upstream, options), interrupted])
  if (result instanceof Error) throw result
  return result
}

function choice(flags, entries) {
  const names = entries.map(({ name }) => name)
  return new Option(flags, 'run only these').choices(names).default(names, 'all')
}
