import { once } from 'node:events'
import { setFlagsFromString } from 'node:v8'
import { recover, type Recovered } from '../core/operator/recover.ts'
import { migrate } from '../platform/postgres/migrate.ts'
import { readConfig, readDatabaseUrl } from './config.ts'
import { openCore } from './core.ts'
import { startGateway } from './gateway.ts'
import { startSandbox } from './sandbox.ts'
import { startTelemetry } from './telemetry.ts'
import { startWorker } from './worker.ts'

export async function runServe(): Promise<void> {
  // V8 would take calls that wait on a store for long-lived, and keep each one until a full collection.
  setFlagsFromString('--no-allocation-site-pretenuring')
  // After a quiet spell it would leave so little room that one tenant's uploads set off several a second.
  setFlagsFromString('--heap-growing-percent=200')
  // A replica has one core, on which helper threads only take turns.
  setFlagsFromString('--no-parallel-scavenge')
  const config = readConfig(process.env)
  const stopTelemetry = startTelemetry(process.env, config)
  const core = await openCore(config)
  try {
    const gateway = await startGateway(core, config)
    core.log.info({ host: config.host, port: gateway.port, public_url: config.publicUrl }, 'listening')
    await stopSignal()
    await gateway.close()
  } finally {
    await core.close()
    await stopTelemetry()
  }
}

export async function runWorker({ sandboxOnly }: { sandboxOnly?: boolean }): Promise<void> {
  const config = readConfig(process.env)
  const stopTelemetry = startTelemetry(process.env, config)
  const core = await openCore(config)
  if (!sandboxOnly) startWorker(core)
  if (sandboxOnly || config.sandbox.enabled) await startSandbox(core, config.sandbox)
  core.log.info('working')
  await stopSignal()
  await core.close()
  await stopTelemetry()
}

export async function runRecover(): Promise<Recovered> {
  const core = await openCore(readConfig(process.env))
  return recover(core).finally(() => core.close())
}

export function runMigrate(): Promise<void> {
  return migrate(readDatabaseUrl(process.env))
}

/** The handlers are then removed, so a second signal ends the process at once. */
async function stopSignal(): Promise<void> {
  const heard = new AbortController()
  await Promise.any(['SIGTERM', 'SIGINT'].map((name) => once(process, name, heard)))
  heard.abort()
}
