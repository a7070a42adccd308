// Ports files side by side, tests each, and copies them to ./ported once you sign off.
// Codex runs on a scripted model unless ATF_LIVE=1.
//   atf examples/scenes/migrate.ts my-run             stop it at any time, then:
//   atf examples/scenes/migrate.ts my-run --resume
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { createRunner, group, interaction, node, role, scene } from 'agenttaskflow/scenes';
import { z } from 'zod';
import { scripted } from '../scripted.ts';
import { confirm } from './confirm.ts';

const coder = role('coder', {
  provider: 'codex',
  approvals: 'auto',
  isolate: true,
  workspace: './fixtures/legacy',
  script: scripted('scenes/models/coder.ts'),
});
const signOff = interaction('sign-off', { request: z.string(), reply: z.boolean(), send: confirm });
const checkpoint = { version: 1 };
const hidden = { 'check.mjs': './fixtures/check-port.mjs' };

const port = node('port', {
  input: z.string(),
  deps: { coder },
  checkpoint,
  async run({ input: file, deps }) {
    await deps.coder.run(`Make ${file} ESM if it is not.`);
    await deps.coder.verify('node', ['check.mjs', file], { hidden });
    return { file, folder: deps.coder.cwd };
  },
});

const migrate = scene('migrate', {
  input: z.array(z.string()),
  deps: { signOff },
  members: { portAll: group.each('port all', port, { concurrency: 3, checkpoint }) },
  checkpoint,
  async run({ input, call, deps }) {
    const ported = await call.portAll(input);
    const outcome = await deps.signOff.wait(await deps.signOff.start(`Ship ${ported.length} files?`, { resend: true }));
    if (outcome.status !== 'answered') throw new Error('Nobody could be asked. Resume to ask again.');
    if (!outcome.reply) return 'Nothing was delivered.';
    for (const { file, folder } of ported) cpSync(join(folder, file), join('ported', file));
    return `Delivered ${ported.length} files to ./ported.`;
  },
});

const [runId, flag] = process.argv.slice(2);
const runner = createRunner(migrate, { resources: [coder, signOff] });
const { output } =
  runId && flag === '--resume'
    ? await runner.resume(runId)
    : await runner.run(['lib/add.js', 'lib/double.js', 'lib/negate.js'], { runId });
await runner.close();
console.log(output);
