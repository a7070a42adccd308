import type { Command } from 'commander';
import { compareVersions, isTooOld, OLDEST_VERSIONS } from '../../drivers/versions.ts';
import { childEnv, type ProgramResult, runProgram } from '../../process/index.ts';
import { truncate } from '../../common/text/format.ts';
import { installedVersion, OWN_MANIFEST } from '../manifest.ts';
import { type Finding, table } from '../table.ts';

interface Cli {
  command: 'codex' | 'claude';
  package: keyof typeof OLDEST_VERSIONS;
  loginStatus: string[];
  login: string;
  keys: string[];
}

const TIMEOUT_MS = 20_000;
const CLIS: Cli[] = [
  {
    command: 'codex',
    package: '@openai/codex',
    loginStatus: ['login', 'status'],
    login: 'codex login',
    keys: ['CODEX_API_KEY', 'OPENAI_API_KEY'],
  },
  {
    command: 'claude',
    package: '@anthropic-ai/claude-code',
    loginStatus: ['auth', 'status'],
    login: 'claude auth login',
    keys: ['ANTHROPIC_API_KEY'],
  },
];

export function addDoctorCommand(program: Command): void {
  program
    .command('doctor')
    .description("check the agents' CLIs, their versions and logins; fails when neither CLI works")
    .option('--live', 'also run a small flow on each logged-in CLI, at your cost; fails unless all of it holds')
    .action(async ({ live }: { live?: boolean }) => {
      const { checkIsolation } = await import('../isolation-check.ts');
      const clis = await Promise.all(CLIS.map(checkCli));
      const own: Finding = ['✓', 'agenttaskflow', `${OWN_MANIFEST.version}, on Node ${process.versions.node}`];
      console.log(table([own, checkVitest(), await checkGit(), ...(await checkIsolation()), ...clis.flat()]));
      if (clis.every(([version]) => version?.[0] === '✗')) {
        console.log("\nUntil Codex or Claude Code is installed, flows can run with provider: 'scripted'.");
        process.exitCode = 1;
      } else if (live) {
        await runLive(clis);
      }
    });
}

/** `findings` has the version and the login of each of `CLIS`. */
async function runLive(findings: Finding[][]): Promise<void> {
  const { checkLive, COST } = await import('../live-check.ts');
  // It would turn the check into a replay, or leave a recording behind.
  delete process.env.ATF_REPLAY;
  console.log(`\nEach logged-in CLI now gets ${COST}.\n`);
  const checked = await Promise.all(
    CLIS.map(async ({ command }, index) => {
      const [version, login] = findings[index]!;
      // One that seems to have no login may use a service that its own settings name, and else fails at no cost.
      return (version?.[0] !== '✗' && (await checkLive(command, login?.[0] === '✓'))) || [];
    }),
  );
  const lines = checked.flat();
  console.log(lines.length > 0 ? table(lines) : 'No CLI is logged in, so nothing ran.');
  if (lines.length === 0 || lines.some(([mark]) => mark === '✗')) process.exitCode = 1;
}

async function checkCli(cli: Cli): Promise<Finding[]> {
  const tested = OWN_MANIFEST.devDependencies[cli.package] ?? '';
  const install = `npm install -g ${cli.package}@${tested}`;
  const result = await run(cli.command, ['--version']);
  if (!result) return [['✗', cli.command, `not found on the PATH. Install it: ${install}`]];
  const version = versionIn(result);
  if (!version) {
    const said = result.timedOut ? 'no answer in time' : truncate(result.stderr || result.stdout, 200);
    return [['✗', cli.command, `"${cli.command} --version" gave no version (${said}). Install it again: ${install}`]];
  }
  if (isTooOld(cli.package, version)) {
    return [
      [
        '✗',
        cli.command,
        `${version}, older than the tested ${tested}. Flows need ${OLDEST_VERSIONS[cli.package]} or later. Upgrade it: ${install}`,
      ],
    ];
  }
  return [checkVersion(cli.command, version, tested, install), await checkLogin(cli)];
}

function checkVersion(command: string, version: string, tested: string, install: string): Finding {
  const order = compareVersions(version, tested);
  if (order === 0) return ['✓', command, `${version}, the tested version`];
  if (order < 0) return ['!', command, `${version}, older than the tested ${tested}. Upgrade it: ${install}`];
  return ['!', command, `${version}, newer than the tested ${tested}. If flows fail to start, try: ${install}`];
}

async function checkLogin({ command, loginStatus, login, keys }: Cli): Promise<Finding> {
  const subject = `${command} login`;
  const key = keys.find(name => process.env[name]);
  if (key) return ['✓', subject, `${key} is set`];
  const status = await run(command, loginStatus);
  if (status?.exitCode === 0 && !status.timedOut) return ['✓', subject, 'logged in'];
  return ['!', subject, `not logged in. For live runs, run "${login}" or set ${keys.join(' or ')}`];
}

function checkVitest(): Finding {
  const version = installedVersion('vitest');
  const install = 'npm install -D vitest';
  if (!version) return ['!', 'vitest', `not in this project. Scripts don't need it; for suites: ${install}`];
  if (/^(?:4\.[1-9]|5\.)/.test(version)) return ['✓', 'vitest', version];
  return ['!', 'vitest', `${version}, but suites need 4.1 or 5: ${install}@5`];
}

async function checkGit(): Promise<Finding> {
  const result = await run('git', ['--version']);
  const version = result && versionIn(result);
  return version ? ['✓', 'git', version] : ['!', 'git', 'not found on the PATH. Install it to use git workspaces'];
}

function versionIn({ exitCode, stdout }: ProgramResult): string | undefined {
  return exitCode === 0 ? /\d+\.\d+\.\d+/.exec(stdout)?.[0] : undefined;
}

/** Gives `undefined` when the program can't be started. */
function run(command: string, args: string[]): Promise<ProgramResult | undefined> {
  const options = { cwd: process.cwd(), env: childEnv(process.env), timeoutMs: TIMEOUT_MS };
  return runProgram(command, args, options).catch(() => undefined);
}
