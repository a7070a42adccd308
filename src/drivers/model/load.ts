import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import type * as Ai from 'ai';
import type { DriverHost, Launch } from '../../common/driver.ts';
import { ConfigError } from '../../common/errors.ts';

export type Model = Exclude<Ai.LanguageModel, string>;

const HOW_TO =
  "Give a model object, or the path of a module that exports one as its default, such as: export default openai('gpt-5')";

export async function loadAi(): Promise<typeof Ai> {
  let ai: typeof Ai;
  try {
    ai = await import('ai');
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new ConfigError(
      "provider: 'model' needs the package ai, and one for your model. Run, for example: npm install --save-dev ai@7 @ai-sdk/openai",
      { cause },
    );
  }
  // An older version would silently drop the persona.
  const { version } = createRequire(import.meta.url)('ai/package.json') as { version: string };
  if (Number.parseInt(version) < 7) {
    throw new ConfigError("provider: 'model' needs version 7 of the package ai. Run: npm install --save-dev ai@7");
  }
  return ai;
}

/** Never gives a string, which `ai` would send to its hosted gateway. */
export async function loadModel(option: Launch['model'], host: DriverHost): Promise<Model> {
  if (option === undefined) throw new ConfigError(`provider: 'model' needs the option model. ${HOW_TO}`);
  if (typeof option !== 'string') return checked(option, 'The option model');
  if (!existsSync(option)) throw new ConfigError(`The option model names no file: ${option}. ${HOW_TO}`);
  const exported = await host.load(option).catch((cause: unknown) => {
    throw new ConfigError(`The model module ${option} could not be loaded: ${String(cause)}`, { cause });
  });
  return checked(exported, `The default export of ${option}`);
}

function checked(model: unknown, label: string): Model {
  if (typeof (model as Partial<Model> | undefined)?.doStream === 'function') return model as Model;
  throw new ConfigError(`${label} is no language model of the ai package. ${HOW_TO}`);
}
