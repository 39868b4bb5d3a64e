// Vitest has no way to add a reporter to those of a project, nor does every version export its
// main class. So the module that defines the class hands it to the probe.
import probe from "./vitest.cjs";

export const load = async (url, context, next) => probe.handingOver(url, await next(url, context));
