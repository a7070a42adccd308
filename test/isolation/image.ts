import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../support/project.ts';

const PROGRAMS = 'sh bash cat ls env grep mkdir sleep touch nohup'.split(' ');

/** Fills `folder` with a Dockerfile for this machine's own programs, and with the storage of a Podman that builds it. */
export function writeImage(folder, { PATH, HOME, TMPDIR }) {
  const root = join(folder, 'image/root');
  const claude = realpathSync(join(import.meta.dirname, '../../node_modules/.bin/claude'));
  const paths = PROGRAMS.map(name => `/bin/${name}`);
  const libraries = execFileSync('ldd', [...paths, claude], { encoding: 'utf8' }).match(/\/\S+(?= \(0x)/g);
  for (const path of new Set([...paths, ...libraries])) cpSync(realpathSync(path), join(root, path));
  writeFiles(root, {
    'etc/passwd': 'root:x:0:0::/root:/bin/bash\n',
    'root/.keep': '',
    'tmp/.keep': '',
    'app/a.txt': 'image',
    'app/built.txt': 'built',
  });
  // Codex sets this locale for its commands.
  cpSync('/usr/lib/locale/C.utf8', join(root, 'usr/lib/locale/C.utf8'), { recursive: true });
  chmodSync(join(root, 'tmp'), 0o1777);
  writeFiles(folder, { 'image/Dockerfile': 'FROM scratch\nCOPY root /\nENV PATH=/bin\nWORKDIR /app\n' });

  const storage = ['--root', join(folder, 'storage'), '--storage-driver', 'vfs'];
  const engine = [
    'podman',
    ...storage,
    '--runtime',
    'runc',
    '--cgroup-manager',
    'cgroupfs',
    '--events-backend',
    'none',
  ];
  // Rootless Podman keeps its state in TMPDIR, so all who use it have the same one.
  const env = { TMPDIR, PATH: `${PATH}:/usr/sbin`, BUILDAH_ISOLATION: 'chroot' };
  const podman = (...args) =>
    execFileSync(engine[0], [...engine.slice(1), ...args], { env: { ...env, HOME }, encoding: 'utf8' });
  return { isolation: { dockerfile: join(folder, 'image/Dockerfile'), engine }, env, podman };
}
