export type { Script, ScriptReply, ScriptRequest } from '../common/script.ts';
export {
  type ModelServer,
  type ServedRequest,
  type ServedScript,
  type ServerOptions,
  startModelServer,
} from '../drivers/scripted-model/server.ts';
