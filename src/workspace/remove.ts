export { removeTree } from '../shared/files.ts';
