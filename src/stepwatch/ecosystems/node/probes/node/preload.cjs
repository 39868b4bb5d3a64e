// Every Node process of a check loads this first. It lies in wait for a runner, and starts to watch
// a process that may run the project's code by itself.
"use strict";

const { env } = process;

if (parseInt(process.versions.node, 10) >= 16) {
  const { isMainThread } = require("worker_threads");
  if (env.STEPWATCH_REPORTS) {
    require("./jest.cjs").install();
    require("./mocha.cjs").install();
    if (isMainThread) {
      const isOwnProgram = env.STEPWATCH_WATCH && require("./scripts.cjs").projectPath(process.argv[1]);
      if (isOwnProgram && !process.execArgv.includes("--test")) require("./watch.cjs").start();
      require("./vitest.cjs").install();
      require("./node_test.cjs").install();
      require("./yarn.cjs").install();
      require("./ava.cjs").install();
    }
  } else if (env.STEPWATCH_JEST) {
    require("./jest_file.cjs").install();
  } else if (env.STEPWATCH_WATCH) {
    require("./environment.cjs").hidePreload(env);
    require("./watch.cjs").start();
  }
}
